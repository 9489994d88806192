# The parts that summaries and traces give to add_part().

# `rows` have `name`, `time` and `numCalls`.
summary_part <- function(report, rows, rank = 2) {
  kept <- setdiff(names(rows), c("name", "time", "share", "mean", "line"))
  list(
    report = report,
    table = "operations",
    rank = rank,
    rows = new_frame(c(list(method = rows$name, gputime = rows$time), rows[kept])),
    order = -rows$time,
    keys = rows$name
  )
}

call_summary_part <- function(rows, report = "call summary", rank = 2) {
  calls <- c(
    list(name = rows$name, cputime = rows$time),
    rows[intersect(summary_columns, names(rows))]
  )
  part <- summary_part(report, rows, rank)
  part[c("table", "rows")] <- list("api", new_frame(calls))
  part
}

# `rows` are in the profile's columns.
trace_part <- function(rows, units = NULL, report = "trace", table = "operations") {
  # CUPTI leaves both times 0 when it could not take them.
  untimed <- which(rows[["start"]] == 0 & rows[["gputime"]] == 0)
  if (length(untimed) > 0) {
    rows[untimed, c("start", "gputime")] <- NA
  }
  list(
    report = report,
    table = table,
    rank = 1,
    rows = rows,
    order = rows[["start"]][!seq_len(nrow(rows)) %in% untimed],
    keys = if (!anyNA(rows[["correlation"]])) rows[["correlation"]],
    units = units
  )
}

call_trace_part <- function(rows) {
  trace_part(rows, report = "call trace", table = "api")
}
