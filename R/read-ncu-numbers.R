# Reads the values of Nsight Compute's metrics, where files of different locales may be joined.

ncu_notation <- list(style = "english", longest_group = 3L)

# `metrics` has the text of each `cell`, with its `launch`, `group`, `name`, `unit` and `line`.
# Adds `value`, `base` (its unit), `is_text` and `is_damaged`.
read_metric_cells <- function(metrics, table, scan) {
  # Instances follow their total in brackets.
  cells <- split_numbers(sub(
    "^(?|([-\\d.,]+) ?\\(.*|()\\(.*;.*)\\)$",
    "\\1",
    metrics$cell,
    perl = TRUE
  ))
  is_word <- !cells$is_absent & (is.na(cells$clue) | nzchar(cells$unit))
  must_be_number <- nzchar(metrics$unit) | grepl("[.](sum|avg|min|max|pct|ratio)\\b", metrics$name)
  is_text <- is_mostly(is_word & !nzchar(cells$damage), !cells$is_absent, metrics$name) |
    grepl("^(launch__(tpc_enabled|function_pcs|kernel_name)|Enabled TPC IDs)$", metrics$name)
  is_text <- is_text & !must_be_number

  value <- rep(NA_real_, nrow(metrics))
  is_number <- !is_word & !is_text
  for (rows in split(
    which(is_number),
    locale_groups(cells$clue[is_number], metrics$launch[is_number])
  )) {
    numbers <- take_rows(cells, rows)
    value[rows] <- as_number(numbers, ncu_decimal_mark(numbers, metrics$unit[rows], table, scan))
    note_rounded(numbers, metrics$line[rows], table, scan)
  }
  is_damaged <- is.na(value) & !cells$is_absent & !is_text
  expected <- describe_bad_cells(take_rows(cells, is_damaged), "a number", metrics$name[is_damaged])
  note_lines(scan, unique(metrics$line[is_damaged]), expected[1])
  base <- base_units(metrics$unit)
  metrics$value <- in_base_units(value, base)
  with_columns(metrics, list(base = base$unit, is_text = is_text, is_damaged = is_damaged))
}

# For each value, whether `is_so` holds for at least half of those in its group that are counted.
is_mostly <- function(is_so, is_counted, groups) {
  group <- match(groups, groups)
  n_so <- tabulate(group[is_so], length(group))
  (n_so > 0 & 2 * n_so >= tabulate(group[is_counted], length(group)))[group]
}

# Only one launch's numbers are surely of one locale. Launches with the same clues are read together.
# Those that prove a decimal mark come first, so that the rest can borrow it.
locale_groups <- function(clue, launch) {
  has <- function(...) launch %in% launch[clue %in% c(...)]
  proof <- has("point") + 2L * has("comma", "point groups")
  ifelse(proof > 0, proof, 4L + has("doubtful point") + 2L * has("doubtful comma"))
}

ncu_decimal_mark <- function(numbers, units, table, scan) {
  # ncu prints two decimals, so three digits after the earlier mark suggest another locale.
  doubt <- if (identical(scan$decimal_mark, ",")) "doubtful comma" else "doubtful point"
  scan$decimal_mark <- proven_mark(numbers, FALSE, ncu_notation, table$line) %||%
    if (!doubt %in% numbers$clue) scan$decimal_mark
  # Nanoseconds and bytes are whole, so the point in 21.344 of them is for thousands.
  has_groups <- "doubtful point" %in% numbers$clue[tolower(units) %in% c("ns", "nsecond", "byte")]
  scan$decimal_mark %||%
    assumed_mark(numbers, if (has_groups) "whole" else "english", table$separator)
}
