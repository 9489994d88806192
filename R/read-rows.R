# Reads a table's cells as values.

# `header` is a regular expression for the heading, or the column's position. The types are "text",
# "name", "count", "number", "share", "time", "size", "rate", and "counter", which has any unit.
# `unit` serves where neither the cell nor the heading has one.
column <- function(header, type, is_needed = FALSE, unit = "") {
  list(header = header, type = type, is_needed = is_needed, unit = unit)
}

column_types <- list(
  count = list(units = "", expected = "a whole number", most = .Machine$integer.max),
  number = list(units = "", expected = "a number"),
  share = list(units = c("", "%"), expected = "a percentage", most = 100.5),
  time = list(units = "us", expected = "a time with its unit"),
  size = list(units = "byte", expected = "a size with its unit"),
  rate = list(units = "byte/s", expected = "a throughput with its unit"),
  counter = list(expected = "a number")
)

# Returns the whole rows, with those of `columns` that the table has, and `line`. The attributes
# `unit` and `power` have what base_units() gives for each column: one value, or one for each row.
read_rows <- function(table, columns, scan, notation) {
  if (table$line %in% scan$unended_line) {
    note_cut(scan$source, table$line)
  }
  columns <- locate_columns(table, columns, scan)
  is_numeric <- vapply(columns, function(column) column$type %in% names(column_types), NA)
  numbers <- lapply(columns[is_numeric], function(column) {
    split_numbers(column$cells, notation$longest_group)
  })
  scan$decimal_mark <- table_decimal_mark(table, columns[is_numeric], numbers, notation) %||%
    scan$decimal_mark
  read <- c(
    Map(read_number_column, columns[is_numeric], numbers, MoreArgs = list(table, notation, scan)),
    lapply(columns[!is_numeric], read_text_column)
  )[names(columns)]

  problem <- rep(NA_character_, nrow(table$rows))
  for (column in rev(read)) {
    problem[column$bad] <- column$problems
  }
  problem[table$rows$is_misshapen] <- sprintf("%d cells, as in the header", length(table$labels))
  kept <- which(sort_rows(table, columns, read[is_numeric], problem, scan))
  each <- function(field) {
    lapply(read[is_numeric], function(column) {
      if (length(column[[field]]) == 1) column[[field]] else column[[field]][kept]
    })
  }
  values <- c(lapply(read, `[[`, "value"), list(line = table$rows$line))
  structure(take_rows(values, kept), unit = each("unit"), power = each("power"))
}

# Gives each column that the table has its position, label, cells and unit.
locate_columns <- function(table, columns, scan) {
  columns <- lapply(columns, function(column) {
    at <- if (is.numeric(column$header)) column$header else column_at(table, column$header)
    if (is.na(at) && !column$is_needed) {
      return(NULL)
    }
    if (is.na(at) && !table$line %in% scan$unended_line) {
      stop_rcuda(
        "parse",
        sprintf("This table has no column %s.", quoted(sub("[|].*", "", column$header))),
        "Use the file as the profiler wrote it, with its columns and the space between them.",
        line = table$line
      )
    }
    # A header that was cut has no rows, so any column stands in for one that it lacks.
    at <- max(1L, at, na.rm = TRUE)
    column$unit <- Find(nzchar, table$units[at]) %||% column$unit
    # The tools print counts, nanoseconds and bytes with no decimals.
    has_whole_unit <- column$type != "counter" && tolower(column$unit) %in% c("ns", "nsec", "b")
    column$is_whole <- column$type == "count" || has_whole_unit
    c(column, list(at = at, label = table$labels[at], cells = table$cells[[at]]))
  })
  Filter(length, columns)
}

# Only lines with a number in each column that needs one are evidence.
table_decimal_mark <- function(table, columns, numbers, notation) {
  is_row <- !table$rows$is_misshapen
  for (needed in numbers[vapply(columns, `[[`, NA, "is_needed")]) {
    is_row <- is_row & (needed$is_absent | !is.na(needed$clue))
  }
  marked <- lapply(numbers, function(cells) {
    take_rows(cells[c("text", "clue")], is_row & cells$clue != "none")
  })
  is_whole <- rep(vapply(columns, `[[`, NA, "is_whole"), vapply(marked, nrow, 1L))
  proven_mark(bind_tables(marked), is_whole, notation, table$line)
}

read_number_column <- function(column, numbers, table, notation, scan) {
  style <- if (column$is_whole) "whole" else notation$style
  value <- as_number(numbers, scan$decimal_mark %||% assumed_mark(numbers, style, table$separator))
  numbers$is_rounded[which(column$type == "share" | (column$is_whole & value < 1000))] <- FALSE
  note_rounded(numbers, table$rows$line, table, scan)
  has_unit <- nzchar(numbers$unit)
  base <- base_units(
    if (any(has_unit)) replace(numbers$unit, !has_unit, column$unit) else column$unit
  )
  value <- in_base_units(value, base)

  type <- column_types[[column$type]]
  if (column$type != "counter") {
    fits <- base$unit %in% type$units & value >= 0 & value <= (type$most %||% Inf)
    value[which(!fits | (column$type == "count" & value != trunc(value)))] <- NA
  }
  bad <- which(is.na(value) & (column$is_needed | !numbers$is_absent))
  list(
    value = if (column$type == "count") as.integer(value) else value,
    bad = bad,
    problems = describe_bad_cells(take_rows(numbers, bad), type$expected, column$label),
    unit = base$unit,
    power = base$power
  )
}

read_text_column <- function(column) {
  cells <- column$cells
  is_name <- column$type == "name"
  is_absent <- cells %in% c("", if (!is_name) c("-", "None", "NA"))
  is_spoilt <- cells %in% c("#NAME?", "#VALUE!", "#REF!") | (is_name & is_cut_label(cells))
  bad <- which((is_absent & column$is_needed) | is_spoilt)
  found <- split_numbers(cells[bad])
  problems <- describe_bad_cells(found, "text", column$label)
  list(value = replace(cells, is_absent, NA), bad = bad, problems = problems)
}

# Such as "[CUDA mem". A tool that shortens a name says so with dots.
is_cut_label <- function(names) {
  grepl("^\\[[^]]*+$(?<!\u2026|\\.\\.\\.)", names, perl = TRUE)
}
