# Asks a SQLite database, whose tables and columns differ from one version of a tool to the next.

need_sqlite <- function(what) {
  need_package("RSQLite", paste("Reading", what))
}

as_database_error <- function(expr) {
  as_rcuda_error(
    expr,
    "parse",
    "Its database is damaged, cut short or of an unknown version: %s.",
    "Copy or export it again, once the profiler has finished."
  )
}

# Rows are fetched in batches, between which R can be interrupted.
query <- function(database, sql, ...) {
  result <- as_database_error(RSQLite::dbSendQuery(
    database$connection,
    sql,
    params = if (...length() > 0) list(...)
  ))
  on.exit(RSQLite::dbClearResult(result))
  batches <- list()
  repeat {
    batches[[length(batches) + 1]] <- as_database_error(RSQLite::dbFetch(result, 1e5))
    show_progress(database$source)
    if (RSQLite::dbHasCompleted(result)) {
      break
    }
  }
  rows <- stack_frames(batches)
  new_frame(
    lapply(rows, function(column) if (is.character(column)) mend_utf8(column) else column),
    nrow(rows)
  )
}

columns_of <- function(database, table) {
  if (table %in% database$tables) {
    query(database, "SELECT name FROM pragma_table_info(?)", table)$name
  }
}

# The first of `candidates` that the table has, as SQL.
column_or_null <- function(database, table, ...) {
  c(sprintf("t.\"%s\"", intersect(c(...), columns_of(database, table))), "NULL")[1]
}

# SQL for some of `fields`, from a table `t`. NULL if there is no such table. Versions differ in
# their columns, so a field that only names one that is absent is NULL.
select_from <- function(database, table, fields, rest = "") {
  if (table %in% database$tables) {
    fields[grepl("^[a-z]\\w*$", fields) & !fields %in% columns_of(database, table)] <- "NULL"
    list(fields = fields, from = sprintf("%s AS t %s", table, rest))
  }
}

# One query for several selections, with NULL for the fields that one lacks.
union_of <- function(selections) {
  selections <- Filter(Negate(is.null), selections)
  fields <- unique(unlist(lapply(selections, function(selection) names(selection$fields))))
  queries <- vapply(
    selections,
    function(selection) {
      values <- ifelse(fields %in% names(selection$fields), selection$fields[fields], "NULL")
      sprintf(
        "SELECT %s FROM %s",
        toString(sprintf("%s AS \"%s\"", values, fields)),
        selection$from
      )
    },
    ""
  )
  if (length(queries) > 0) paste(queries, collapse = " UNION ALL ")
}

# SQL that gives the label of each code from `first` on.
labels_by_code <- function(code, labels, first = 0L) {
  cases <- sprintf("WHEN %d THEN '%s'", seq_along(labels) + first - 1L, labels)
  sprintf("CASE %s %s END", code, paste(cases, collapse = " "))
}
