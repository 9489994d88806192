# Reads the numbers of Nsight Compute's metrics, where files of different locales may be joined.

# A frame with each cell's `value`, its unit as `base`, and its `problem` or NA.
read_metric_numbers <- function(cells, metrics, table, scan) {
  groups <- unname(split(seq_along(cells), notation_groups(cells, metrics$launch)))
  if (length(groups) < 2) {
    return(read_in_one_notation(cells, metrics, table, scan))
  }
  numbers <- lapply(groups, function(rows) {
    read_in_one_notation(cells[rows], take_rows(metrics[c("unit", "line")], rows), table, scan)
  })
  take_rows(stack_frames(numbers), order(unlist(groups)))
}

metric_digits <- function(cells) {
  parts <- split_numbers(cells)
  parts$digits[nzchar(parts$suffix)] <- NA
  parts
}

# Only one launch's numbers are surely of one locale. Launches that show the same of their marks are
# read together. Those that prove a decimal mark come first, so that the rest can borrow it.
notation_groups <- function(cells, launch) {
  parts <- metric_digits(cells)
  launch_has <- function(is_so) launch %in% launch[is_so[parts$index]]
  proves <- function(mark) {
    launch_has(parts$digits %in% witnesses_of(mark, parts$digits, ncu_notation))
  }
  proof <- proves(".") + 2L * proves(",")
  doubt <- launch_has(may_be_grouped(parts, ".")) + 2L * launch_has(may_be_grouped(parts, ","))
  ifelse(proof > 0, proof, 4L + doubt)
}

may_be_grouped <- function(parts, mark) {
  grepl(ambiguous_form(mark, ncu_notation), parts$digits, perl = TRUE)
}

# ncu prints two decimals, so three digits after an earlier table's mark suggest another locale.
borrowed_mark <- function(parts, mark) {
  if (!is.null(mark) && !any(may_be_grouped(parts, mark))) mark
}

read_in_one_notation <- function(cells, metrics, table, scan) {
  table$cells <- list(cells)
  table$units <- ""
  table$labels <- "Metric Value"
  table$rows <- new_frame(list(is_misshapen = logical(length(cells)), line = metrics$line))
  values <- c(column(1L, "counter", unit = metrics$unit), list(at = 1L))
  parts <- metric_digits(cells)
  scan$decimal_mark <- table_decimal_mark(table, list(values), list(parts), ncu_notation) %||%
    borrowed_mark(parts, scan$decimal_mark)
  read <- read_number_column(values, parts, table, ncu_notation, scan)
  problem <- replace(rep(NA_character_, length(cells)), read$bad, read$problems)
  with_columns(new_frame(list(value = read$value, problem = problem)), list(base = read$unit))
}
