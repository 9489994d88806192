# A file's last line may lack its line end because it was cut, or because an editor dropped it.

# Whether a row that reads well has all its numbers, and no name that was plainly cut.
is_closed_row <- function(table, row, columns) {
  text <- table$rows$text[row]
  at <- length(table$cells)
  type <- Find(function(column) column$at == at, columns)$type %||% "number"
  if (is.na(table$separator)) {
    is_padded <- endsWith(text, "  ") && nchar(text) >= table$width
    is_aligned <- type != "name" && nchar(text) >= table$width && !grepl("\\[[^]]*$", text)
    return(is_padded || is_aligned || (type == "name" && !is_cut_name(table$cells[[at]], row)))
  }
  if (table$rows$fields[row] != at) {
    return(table$rows$fields[row] > at)
  }
  grepl("[^\"]\" *$|[,;\t]\"\"$", text) ||
    if (type == "name") !is_cut_name(table$cells[[at]], row) else is_closed_number(table, row, at)
}

is_cut_name <- function(names, row) {
  name <- names[row]
  count <- function(mark) nchar(name) - nchar(gsub(mark, "", name, fixed = TRUE))
  is_open <- count("(") > count(")") || count("<") > count(">") || count("[") > count("]")
  # nvprof's traces put a number behind a kernel's name.
  has_number <- function(names) grepl(" \\[\\d+\\]\\)?$", names)
  lacks_number <- any(has_number(names[-row])) && !has_number(name) && !startsWith(name, "[")
  !name %in% names[-row] && !endsWith(name, "\u2026") && (is_open || lacks_number)
}

# An average has the form of the maximum beside it, a correlation at least the digits of the one
# above, and any other number of nvprof's six decimals.
is_closed_number <- function(table, row, at) {
  cell <- table$cells[[at]][row]
  form <- function(text) gsub("\\d", "0", sub("^\\d+(?=[.,])|[KMGT](?=B)", "", text, perl = TRUE))
  switch(
    table$headers[at],
    avg = identical(form(form(cell)), form(form(table$cells[[at - 1]][row]))),
    correlation_id = row > 1 && nchar(cell) >= nchar(table$cells[[at]][row - 1]),
    grepl("[.,]\\d{6}$", cell) && !any(grepl("[eE]", table$cells[[at]]))
  )
}
