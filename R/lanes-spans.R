# The lanes of streams, ranges and CUDA calls, as new_lane_set() gives them.

stream_lanes <- function(x) {
  rows <- which(is.finite(x$start))
  wanted <- c("device", "streamid", "start", "gputime", "name", "method", "kind")
  operations <- .subset(x, intersect(names(x), c(wanted, "stack", "memtransferdir")))
  operations <- with_columns(
    new_frame(operations),
    list(streamid = NA_integer_, run = run_factor(x))
  )
  operations <- take_rows(operations, rows)
  new_lane_set(
    "stream",
    operations[c("run", "device", "streamid")],
    list(
      start = as.double(operations$start),
      end = operations$start + known_or(as_amounts(operations$gputime), 0),
      label = map_distinct(as.character(operations$name), short_names),
      category = operation_categories(operations),
      row = rows,
      stack = rows_in(x, "stacks", operations)
    )
  )
}

# `kind` is "range" or "api".
span_lanes <- function(x, kind) {
  deepest_call <- 3L
  spans <- spans_of(x, kind)
  if (kind == "api") {
    spans$depth <- pmin(spans$depth, deepest_call)
  }
  new_lane_set(
    kind,
    spans[c("run", "thread", "depth")],
    list(
      start = spans$start,
      end = spans$end,
      label = spans$name,
      category = rep(category_codes(kind), nrow(spans)),
      row = rows_in(x, "operations", spans),
      stack = rows_in(x, "stacks", spans),
      record = spans$record
    )
  )
}
