# Tells a table's whole rows from damaged rows, a cut last row and a program's output.

# Says which rows to keep, and notes those that are damaged or cut.
sort_rows <- function(table, columns, numbers, problem, scan) {
  is_good <- is.na(problem)
  is_damaged <- !is_good &
    if (all(is_good)) FALSE else resembles_row(table, columns, numbers, is_good)
  last <- which(table$rows$line %in% scan$unended_line)
  if (length(last) > 0 && !(is_good[last] && is_closed_row(table, last, columns))) {
    is_cut <- last == 1 ||
      is_good[last] ||
      is_damaged[last] ||
      (is_good[last - 1] && begins_like(table, last, is_good))
    if (is_cut) {
      note_cut(scan$source, scan$unended_line)
    }
    is_good[last] <- is_damaged[last] <- FALSE
  }
  note_damage(scan$source, sum(is_damaged), table$rows$line[is_damaged][1], problem[is_damaged][1])
  is_good
}

# Program output has few of the numbers that a row has, and seldom comes between rows.
resembles_row <- function(table, columns, numbers, is_good) {
  has_number <- lapply(numbers, function(column) !is.na(column$value))
  n_numbers <- Reduce(`+`, has_number, 0)
  first <- which.min(vapply(columns[names(numbers)], `[[`, 1, "at"))
  is_next_to_row <- c(TRUE, is_good[-length(is_good)]) | c(is_good[-1], FALSE)
  # A spreadsheet pads every line with empty fields, so some must have text.
  has_text <- Reduce(`+`, lapply(utils::head(table$cells, 30), nzchar), 0) >= 3
  n_numbers >= max(2, min(4, length(numbers) / 2)) |
    (table$rows$fields >= max(3, length(table$labels) - 2) & has_text) |
    (is_next_to_row & has_number[[first]] & begins_like(table, seq_along(is_good), is_good))
}

# Whether lines begin as the table's rows do, taking any number for any other, and any word likewise.
begins_like <- function(table, rows, is_good) {
  shapes <- function(rows) {
    text <- sub("^\\s*(GPU activities:|API calls:)?\\s*", "", substr(table$rows$text[rows], 1, 60))
    forms <- c("\"" = "", "\\s+" = " ", "\\pL+" = "a", "\\d[\\d.]*" = "0")
    for (pattern in names(forms)) {
      text <- gsub(pattern, forms[[pattern]], text, perl = TRUE)
    }
    substr(text, 1, 3)
  }
  is_like <- is_good[rows]
  usual <- unique(shapes(utils::head(which(is_good), 100)))
  others <- shapes(rows[!is_like])
  starts <- c("", substr(usual, 1, 1), substr(usual, 1, 2), usual)
  replace(is_like, !is_like, !any(is_good) | others %in% starts)
}

# A last line may lack its line end because it was cut, or because an editor dropped it. The row is
# closed if it has all its numbers, and no name that was plainly cut.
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

# A whole average has the form of the maximum beside it. A whole correlation has at least the digits
# of the one above. nvprof prints any other number with six decimals.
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
