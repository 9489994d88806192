# nvprof's summary: one row for each kernel, kind of copy or CUDA function.

read_nvprof_summary <- function(section, scan) {
  if (is_under_other_heading(scan)) {
    return(NULL)
  }
  # Only a group's first row shows its type.
  with_types <- function(text) sub("^ *(?=\\d)", "-  ", text, perl = TRUE)
  has_types <- matches("^\\W*Type\\b", section$text[1])
  table <- nvprof_table(section, scan, if (has_types) with_types else identity)
  columns <- list(
    share = column("share", "share", TRUE),
    time = column("time", "time", TRUE),
    numCalls = column("calls", "count", TRUE),
    mean = column("avg", "time"),
    mintime = column("min", "time"),
    maxtime = column("max", "time"),
    name = column("name", "name", TRUE)
  )
  rows <- read_rows(table, columns, scan, nvprof_notation)
  type <- if (has_column(table, "type")) {
    summary_types(table)[match(rows$line, table$rows$line)]
  } else if (identical(scan$run$heading, "api calls") || are_cuda_calls(rows$name, scan)) {
    "api calls"
  } else {
    "gpu activities"
  }
  type <- rep_len(type, nrow(rows))
  device <- scan$run$device
  calls <- take_rows(rows, type == "api calls")
  operations <- take_rows(rows, type == "gpu activities")
  operations <- with_columns(operations, if (!is.null(device)) split_devices(device))
  c(
    if (nrow(operations) > 0 || nrow(rows) == 0) {
      list(summary_listing(paste("summary", device), operations))
    },
    if (nrow(calls) > 0) list(summary_listing("call summary", calls, table = "api"))
  )
}

# Taken from every line, as a damaged row may be the one that begins a group.
summary_types <- function(table) {
  labels <- tolower(sub(":$", "", table$cells[[column_at(table, "type")]]))
  is_label <- matches("^(gpu activities|api calls|range|open(acc|mp).*)$", labels)
  c("gpu activities", labels[is_label])[cumsum(is_label) + 1]
}

# For a table whose heading was cut away.
are_cuda_calls <- function(names, scan) {
  (is.null(scan$run$heading) || length(scan$run$listings) > 0) &&
    length(names) > 0 &&
    all(grepl("^cu(da)?[A-Z]\\w*$", names))
}
