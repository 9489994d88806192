# Opens SQLite files, and reads the runs of any format whose records are in a database.

read_database <- function(source, window) {
  need_sqlite("a SQLite file")
  path <- normalizePath(source$file, mustWork = FALSE)
  is_plain <- source$is_path &&
    source$stored_bytes > 0 &&
    starts_with_bytes(readBin(path, "raw", 6), "SQLite")
  if (!is_plain) {
    path <- tempfile()
    on.exit(unlink(path))
    copy_source(source, path)
  }
  connection <- as_database_error(RSQLite::dbConnect(
    RSQLite::SQLite(),
    path,
    flags = RSQLite::SQLITE_RO,
    synchronous = NULL,
    loadable.extensions = FALSE,
    bigint = "numeric"
  ))
  on.exit(RSQLite::dbDisconnect(connection), add = TRUE, after = FALSE)
  database <- new_database(connection, source)
  format <- Find(function(format) format$table %in% database$tables, database_formats())
  if (is.null(format)) {
    stop_rcuda(
      "parse",
      "It is a SQLite database, but not a profiler log: it has none of nvprof's or Nsight Systems' tables.",
      "Give the output of nvprof -o, or of nsys export --type sqlite."
    )
  }
  format$read(database, window)
}

# Only plain tables count: a view could run any query, and reach what is not ours to read.
new_database <- function(connection, source) {
  database <- list(connection = connection, source = source)
  database$tables <- query(
    database,
    "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
  )$name
  database
}

# Each has a `table` that tells it, and `read(database, window)`.
database_formats <- function() {
  list(
    list(table = "StringIds", read = read_nsys_database),
    list(table = "StringTable", read = read_nvprof_database)
  )
}
