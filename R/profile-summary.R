#' Summarise a profile
#'
#' Adds up a profile's operations, largest GPU time first.
#'
#' @param object A profile.
#' @param by What to group by: `"method"`, `"stream"`, `"device"` or `"run"`.
#' @param x A summary.
#' @inheritParams CUDAProfileInfo
#' @param ... Passed on to `format()`.
#' @return A data frame of class `CUDAProfileSummaryInfo`. After the grouping columns it has:
#'
#' * `numCalls`: the number of operations;
#' * `gputime`: their total time on the GPU, in microseconds, and `share`: its part of all GPU time;
#' * `mean`, `min` and `max`: of one operation's GPU time;
#' * `throughput`: for copies and memsets, bytes a second.
#'
#' By method it also has `name` and `kind`. Operations with no times count only in `numCalls`.
#' @aliases CUDAProfileSummaryInfo
#' @export
#' @examples
#' info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
#' summary(info)
#' summary(info, by = "device")
summary.CUDAProfileInfo <- function(object, by = "method", ...) {
  check_choice(by, names(summary_keys))
  if (by == "stream" && !"streamid" %in% names(object)) {
    stop_lacking("column 'streamid'", "streamid")
  }
  operations <- as.data.frame(object)
  keys <- summary_keys[[by]]
  group <- group_numbers(operations[keys])
  first <- !duplicated(group)

  result <- c(take_rows(operations[keys], first), summarise_times(operations, group))
  if (by == "method") {
    result <- c(result, take_rows(operations[c("name", "kind")], first))
  }
  result <- take_rows(new_frame(result), order(-result$gputime))
  class(result) <- c("CUDAProfileSummaryInfo", "data.frame")
  result
}

# CUDA numbers streams and devices within a process.
summary_keys <- list(
  method = "method",
  stream = c("run", "device", "streamid"),
  device = c("run", "device"),
  run = "run"
)

summarise_times <- function(operations, group) {
  group <- factor(group, seq_len(max(group, 0L)))
  per_group <- function(values, f, known = !is.na(values)) {
    as.double(tapply(values[known], group[known], f))
  }
  gputime <- operations$gputime
  total <- per_group(gputime, sum)
  bytes <- operations[["memtransfersize"]] %||% rep(NA_real_, length(gputime))
  moved <- !is.na(bytes + gputime) & gputime > 0
  list(
    numCalls = tabulate(group, nlevels(group)),
    gputime = total,
    share = total / sum(total, na.rm = TRUE),
    mean = per_group(gputime, mean),
    min = per_group(gputime, min),
    max = per_group(gputime, max),
    throughput = 1e6 * per_group(bytes, sum, moved) / per_group(gputime, sum, moved)
  )
}

#' @rdname summary.CUDAProfileInfo
#' @export
print.CUDAProfileSummaryInfo <- function(x, ...) {
  if (is_intact_summary(x)) {
    writeLines(format(x, ...))
  } else {
    print(as.data.frame(x), ...)
  }
  invisible(x)
}

#' @rdname summary.CUDAProfileInfo
#' @export
format.CUDAProfileSummaryInfo <- function(x, n = 20, width = cli::console_width(), ...) {
  if (!is_intact_summary(x)) {
    return(format(as.data.frame(x), ...))
  }
  if (nrow(x) == 0) {
    return("No GPU operations to summarise.")
  }
  rows <- first_rows(x, n)
  cells <- c(
    group_cells(rows),
    list(
      calls = format_count(rows$numCalls),
      gputime = format_time(rows$gputime),
      share = format_share(rows$share),
      mean = format_time(rows$mean),
      min = format_time(rows$min),
      max = format_time(rows$max),
      throughput = format_throughput(rows$throughput)
    )
  )
  c(format_table(cells, names(cells)[1], width), format_hidden_rows(nrow(x), nrow(rows)))
}

# A summary with columns added or taken away prints as the data frame that it is.
is_intact_summary <- function(x) {
  figures <- c("numCalls", "gputime", "share", "mean", "min", "max", "throughput")
  layouts <- c(list(c("method", figures, "name", "kind")), lapply(summary_keys[-1], c, figures))
  any(vapply(layouts, identical, NA, names(x)))
}

group_cells <- function(rows) {
  if ("name" %in% names(rows)) {
    return(list(name = as.character(rows$name)))
  }
  keys <- rows[intersect(c("run", "device", "streamid"), names(rows))]
  if (ncol(keys) > 1 && nlevels(keys$run) == 1) {
    keys$run <- NULL
  }
  lapply(keys, function(key) ifelse(is.na(key), "NA", as.character(key)))
}
