# A row for each column of a profile and of its side tables, with enough to show a change in it.
column_digests <- function(x) {
  tables <- c(list(operations = as.data.frame(x)), side_tables(x))
  bind_tables(unname(Map(tables, names(tables), f = function(table, name) {
    total <- function(column) {
      values <- if (is.numeric(column) || is.logical(column)) {
        column
      } else {
        nchar(as.character(column))
      }
      sum(as.double(values) * seq_along(values), na.rm = TRUE)
    }
    data.frame(
      table = name,
      column = names(table),
      class = vapply(table, function(column) class(column)[1], ""),
      rows = nrow(table),
      known = vapply(table, function(column) sum(!is.na(column)), 1L),
      total = vapply(table, total, 1)
    )
  })))
}
