#' Summarise a profile
#'
#' Adds up a profile's operations, largest GPU time first.
#'
#' @param object A profile.
#' @param by What to group by: `"method"`, the kernel or kind of copy; `"line"` or `"function"`,
#'   the innermost of your own code; `"call"`, a tree of calls that looks inside packages; `"range"`,
#'   `"libcall"`, `"stream"`, `"device"` or `"run"`.
#' @param x A summary.
#' @inheritParams CUDAProfileInfo
#' @param ... `print()` passes them on to `format()`. `summary()` takes none.
#' @return A data frame of class `CUDAProfileSummaryInfo`. After the grouping columns it has:
#'
#' * `numCalls`: the number of operations, counting all that a row of a tool's summary stands for;
#' * `gputime`: their total time on the GPU, in microseconds, and `share`: its part of all GPU time;
#' * `mean`, `min` and `max`: of one operation's GPU time;
#' * `throughput`: for copies and memsets, bytes a second.
#'
#' By method it also has `name` and `kind`. Operations with no times count only in `numCalls`.
#'
#' By line the grouping is `srcfile`, `srcline` and `code`. Lines and functions also have `waittime`:
#' how long R waited there, in a synchronisation, copy or free, for a GPU that was at work. It is `NA`
#' for part of a profile.
#'
#' By call, each row is a chain of calls, `call`, and comes before its callees. `numCalls`, `gputime`
#' and `share` include theirs, and `selftime` does not. `name` and `depth` place it in the tree. A
#' call with under 1 % of the time counts as part of its caller.
#' @aliases CUDAProfileSummaryInfo
#' @export
#' @examples
#' info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
#' summary(info)
#' summary(info, by = "line")
summary.CUDAProfileInfo <- function(object, by = "method", ...) {
  chkDots(...)
  check_choice(by, names(summary_keys))
  result <- if (by == "call") {
    summarise_calls(object)
  } else {
    groups <- new_frame(
      if (by %in% c("line", "function")) {
        summarise_by_place(object, by)
      } else {
        summarise_by_columns(object, by)
      }
    )
    take_rows(groups, order(-groups$gputime))
  }
  structure(result, class = c("CUDAProfileSummaryInfo", "data.frame"))
}

# CUDA numbers streams and devices within a process.
summary_keys <- list(
  method = "method",
  line = c("srcfile", "srcline", "code"),
  "function" = "rfunction",
  call = "call",
  range = "range",
  libcall = "libcall",
  stream = c("run", "device", "streamid"),
  device = c("run", "device"),
  run = "run"
)

summarise_by_columns <- function(x, by) {
  operations <- as.data.frame(x)
  keys <- summary_keys[[by]]
  for (absent in setdiff(keys, names(x))) {
    stop_lacking(sprintf("column '%s'", absent), if (absent == "range") "nvtx" else absent)
  }
  group <- group_numbers(operations[keys])
  first <- first_of_groups(group)
  c(
    take_rows(operations[keys], first),
    summarise_times(operations, group, length(first)),
    if (by == "method") take_rows(operations[c("name", "kind")], first)
  )
}

summarise_times <- function(operations, group, n_groups) {
  gputime <- operations$gputime
  counts <- launch_counts(operations)
  rows <- rows_by_group(group, n_groups)
  extreme <- function(name, f) {
    stated <- if (is.numeric(operations[[name]])) operations[[name]] else NA_real_
    times <- if (all(counts == 1)) gputime else ifelse(counts == 1, gputime, stated)
    vapply(rows, function(rows) if_any_known(times[rows], f), 1)
  }
  total <- vapply(rows, function(rows) if_any_known(gputime[rows], sum), 1)
  bytes <- operations[["memtransfersize"]] %||% rep(NA_real_, length(gputime))
  moved <- which(!is.na(bytes) & gputime > 0)
  moved_sums <- function(values) sum_by(values[moved], group[moved], n_groups)
  list(
    numCalls = as.integer(sum_by(counts, group, n_groups)),
    gputime = total,
    share = total / sum(total, na.rm = TRUE),
    mean = total / sum_by(counts * !is.na(gputime), group, n_groups),
    min = extreme("mintime", min),
    max = extreme("maxtime", max),
    throughput = known_or(1e6 * moved_sums(bytes) / moved_sums(gputime), NA_real_)
  )
}

# A row from a tool's summary stands for several launches.
launch_counts <- function(operations) {
  counts <- operations[["numCalls"]]
  if (is.numeric(counts)) replace(counts, is.na(counts), 1L) else rep(1L, nrow(operations))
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
  cells <- if ("depth" %in% names(rows)) {
    call_cells(rows)
  } else {
    c(group_cells(rows), figure_cells(rows))
  }
  fit <- if (names(cells)[1] == "name") fit_kernel_names else trim_text
  c(format_table(cells, names(cells)[1], width, fit), format_hidden_rows(nrow(x), nrow(rows)))
}

# A line's code needs the room more than its operations' spread does.
figure_cells <- function(rows) {
  totals <- list(
    calls = format_count(rows$numCalls),
    gputime = format_time(rows$gputime),
    share = format_share(rows$share)
  )
  if ("waittime" %in% names(rows)) {
    return(c(totals, list(waittime = format_time(rows$waittime))))
  }
  c(
    totals,
    lapply(rows[c("mean", "min", "max")], format_time),
    list(throughput = format_throughput(rows$throughput))
  )
}

# A summary with columns added or taken away prints as the data frame that it is.
is_intact_summary <- function(x) {
  figures <- c("numCalls", "gputime", "share", "mean", "min", "max", "throughput")
  layouts <- lapply(summary_keys, c, figures)
  layouts$method <- c(layouts$method, "name", "kind")
  layouts[c("line", "function")] <- lapply(layouts[c("line", "function")], c, "waittime")
  layouts$call <- c("call", "numCalls", "gputime", "selftime", "share", "name", "depth")
  any(vapply(layouts, identical, NA, names(x)))
}

group_cells <- function(rows) {
  if ("name" %in% names(rows)) {
    return(list(name = as.character(rows$name)))
  }
  if ("waittime" %in% names(rows)) {
    return(list(where = place_labels(rows)))
  }
  keys <- rows[seq_len(match("numCalls", names(rows)) - 1)]
  if (ncol(keys) > 1 && nlevels(keys$run) == 1) {
    keys$run <- NULL
  } else if (nlevels(keys$run) > 1) {
    # Other prints speak of a run by its number.
    keys$run <- paste0(as.integer(keys$run), ": ", keys$run)
  }
  lapply(keys, function(key) ifelse(is.na(key), "(none)", as.character(key)))
}
