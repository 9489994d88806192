# Opens SQLite files, and reads the runs of any format whose records are in a database.

read_database <- function(source, window) {
  need_package("RSQLite", "Reading a SQLite file")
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
  database <- list(connection = connection, source = source)
  # Only plain tables count: a view could run any query, and reach what is not ours to read.
  plain <- "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
  database$tables <- query(database, plain)$name
  # Each format is told by its table of strings.
  readers <- list(StringIds = read_nsys_database, StringTable = read_nvprof_database)
  readers <- readers[names(readers) %in% database$tables]
  if (length(readers) == 0) {
    cause <- "It is a SQLite database, but not a profiler log: it has none of nvprof's or Nsight Systems' tables."
    stop_rcuda("parse", cause, "Give the output of nvprof -o, or of nsys export --type sqlite.")
  }
  readers[[1]](database, window)
}
