# Gathers the parts that read_tables() finds into runs. A part is a list of:
#   report  what it is; a run has each report once
#   table   "operations", "counters", "sizes" or "api"
#   rank    where several reports cover the same work, the lowest is kept
#   replaces  another report of the same rank that covers the same work
#   rows    a frame, in the profile's columns
#   order   numbers that rise through the report, and `keys` that do not repeat in it
#   units   the base unit of each counter, by name
#   run     facts that tell its process, as begin_run() takes them

# What the sections of one file share. Their readers add:
#   run, runs                the run being read, and all so far
#   unended_line             the file's last line, if it has no line end
#   is_at_end, is_continued  whether a section is the file's last, or a later piece of a long one
#   decimal_mark, size_base  what the numbers so far have shown
#   ncu_process, ncu_device  the process that ncu last named, and the line under it that names a GPU
#   threads                  those of nsys's calls
#   why_no_table             advice, should the file have no table that can be read
new_scan <- function(source, window) {
  scan <- new.env(parent = emptyenv())
  scan$source <- source
  scan$window <- window
  scan$is_at_end <- FALSE
  scan$runs <- list()
  scan
}

# Another log may come from another locale or version.
forget_notation <- function(scan) {
  scan$decimal_mark <- scan$size_base <- NULL
}

# `facts` may have the process's `pid` and `host`, and `header` lines.
begin_run <- function(scan, tool, facts = list()) {
  check_run_count(length(scan$runs) + 1)
  if (length(scan$runs) == read_limits$uncounted_runs) {
    count_runs_ahead(scan$source)
  }
  scan$run <- list2env(list(tool = tool, facts = facts, reports = list()), parent = emptyenv())
  scan$runs[[length(scan$runs) + 1]] <- scan$run
}

check_run_count <- function(n_runs) {
  if (n_runs > read_limits$runs) {
    stop_rcuda(
      "limit",
      sprintf("It has over %s runs.", format_count(read_limits$runs)),
      "Split the file."
    )
  }
}

# A run takes milliseconds to read, so a file with too many would be refused only after minutes. Each
# run has its own heading, or a header of its own for each kind of table.
count_runs_ahead <- function(source) {
  is_header <- function(format) startsWith(format$begins, "^") && !is.null(format$words)
  marks <- c(
    Filter(is_header, table_formats()),
    lapply(c("application", "result"), function(heading) {
      list(begins = paste("== Profiling", heading), words = paste("profiling", heading))
    })
  )
  counts <- numeric(length(marks))
  look_ahead(source, function(bytes) {
    counts <<- counts +
      mapply(marks, lines_with_words(bytes, marks), FUN = function(mark, lines) {
        sum(
          gregexpr(paste0("(?mi)", mark$begins), uncoloured(lines), perl = TRUE, useBytes = TRUE)[[
            1
          ]] >
            0
        )
      })
    check_run_count(max(counts))
  })
}

add_part <- function(scan, tool, part) {
  if (!belongs_to_run(scan, tool, part)) {
    begin_run(scan, tool, part$run)
  }
  report <- scan$run$reports[[part$report]] %||%
    c(
      part[names(part) %in% c("table", "rank", "replaces")],
      list(n_rows = 0L, begin = NA, end = NA, digest = digest_of(part$rows))
    )
  rows <- part$rows
  if (part$table == "operations") {
    rows$id <- report$n_rows + seq_len(nrow(rows))
    report$methods <- union(report$methods, substr(unique(rows$method), 1, 20))
    report$kernel_time <- sum(
      report$kernel_time,
      rows[["gputime"]][!startsWith(rows$method, "[")],
      na.rm = TRUE
    )
  }
  report$n_rows <- report$n_rows + nrow(rows)
  report$units <- c(report$units, part$units)
  report$last <- c(utils::tail(part$order, 1), report$last)[1]
  report$first_key <- c(report$first_key, part$keys)[1]
  scan$run$reports[[part$report]] <- with_rows_in_window(report, rows, scan$window)
}

# A header comes again where a pager or a spreadsheet repeated it, and where files were joined.
belongs_to_run <- function(scan, tool, part) {
  if (!identical(scan$run$tool, tool)) {
    return(FALSE)
  }
  if (!is.null(part$run) && !identical(part$run, scan$run$facts)) {
    return(FALSE)
  }
  report <- scan$run$reports[[part$report]]
  is.null(report) ||
    scan$is_continued ||
    nrow(part$rows) == 0 ||
    (isTRUE(part$order[1] >= report$last) && !any(report$first_key %in% part$keys))
}

with_rows_in_window <- function(report, rows, window) {
  start <- rows[["start"]]
  if (!all(is.na(start))) {
    end <- start + rows[[if (report$table == "api") "cputime" else "gputime"]]
    report$begin <- min(report$begin, start, na.rm = TRUE)
    report$end <- max(report$end, end, na.rm = TRUE)
    is_early <- start < window[["from"]]
    if (report$table == "api") {
      earlier <- stack_frames(c(report$earlier, list(take_rows(rows, is_early))))
      last <- utils::tail(seq_len(nrow(earlier)), read_limits$earlier_calls)
      report$earlier <- list(take_rows(earlier, last))
    } else {
      report$busy_until <- max(0, report$busy_until, end[is_early], na.rm = TRUE)
    }
    rows <- take_rows(rows, !is_window(window) | (!is_early & start < window[["to"]]))
  }
  report$pieces[[length(report$pieces) + 1]] <- rows
  report
}

finish_scan <- function(scan) {
  source <- scan$source
  runs <- runs_with_results(scan)
  n_rows <- unlist(lapply(runs, function(run) lapply(run$reports, `[[`, "n_rows")))
  if (sum(n_rows) == 0 && source$n_damaged > 0) {
    stop_rcuda(
      "parse",
      sprintf("No row of it is whole. Expected %s.", source$expected),
      "Use the file as the profiler wrote it.",
      line = source$damaged_line
    )
  }
  if (length(runs) == 0) {
    stop_rcuda(
      "parse",
      "It has a profiler's output, but no table of kernels, copies or CUDA calls.",
      scan$why_no_table %||% "Check the profiler's messages in it, and that it was not cut short."
    )
  }
  runs <- unlist(lapply(runs, runs_of_reports), recursive = FALSE)
  runs[[length(runs)]]$is_cut <- !is.null(source$cut_line)
  runs
}

# A run may say that it has no work, or be cut before its first table.
runs_with_results <- function(scan) {
  has_result <- vapply(scan$runs, function(run) length(run$reports) > 0 || isTRUE(run$is_empty), NA)
  announced <- vapply(scan$runs, function(run) run$line %||% NA_real_, 1)
  is_cut <- seq_along(has_result) == length(has_result) & !is.null(scan$source$cut_line)
  is_lost <- !has_result & !is_cut & !is.na(announced)
  if (any(has_result)) {
    note_damage(scan$source, sum(is_lost), announced[is_lost][1], "a table under this heading")
  }
  scan$runs[has_result | (is_cut & !is.na(announced))]
}

# One run. Counters averaged over launches beside a trace make another, as do reports of other work.
runs_of_reports <- function(run) {
  best <- function(table) {
    reports <- Filter(function(report) report$table == table, run$reports)
    reports[unlist(lapply(reports, `[[`, "replaces"))] <- NULL
    ranks <- vapply(reports, `[[`, 1, "rank")
    reports[ranks == min(ranks, Inf)]
  }
  rows_of <- function(report) stack_frames(c(report$earlier, report$pieces))
  stacked <- function(reports) {
    if (length(reports) > 0) stack_frames(lapply(unname(reports), rows_of))
  }
  field <- function(reports, name) unlist(lapply(unname(reports), `[[`, name))

  timed <- best("operations")
  others <- Filter(
    function(report) report$table == "operations" && !is_same_work(report, timed),
    run$reports[setdiff(names(run$reports), names(timed))]
  )
  operations <- with_total_sizes(stacked(timed), stacked(best("sizes")))
  counters <- Reduce(join_summaries, lapply(best("counters"), rows_of))
  is_trace <- !is.null(operations) && is.null(operations[["numCalls"]])
  if (!is_trace) {
    operations <- join_summaries(operations, counters)
    operations$id <- NULL
  }
  common <- list(
    source = run$tool,
    facts = run$facts,
    units = field(run$reports, "units"),
    digest = c(run$facts$pid, field(run$reports, "digest"))
  )
  begin <- if_any_known(c(field(timed, "begin"), field(best("api"), "begin")), min)
  end <- latest(c(field(timed, "end"), field(best("api"), "end")))
  # nvprof captures from the program's start, unless told not to. Then most of its log is empty.
  is_from_zero <- run$tool == "nvprof" && isTRUE(begin < end / 2)
  main <- list(
    operations = operations,
    api = stacked(best("api")),
    begin = if (is_from_zero) 0 else begin,
    end = end,
    busy_until = field(timed, "busy_until")
  )
  c(
    list(foreign_run(c(common, main))),
    if (is_trace && !is.null(counters)) list(foreign_run(c(common, list(operations = counters)))),
    if (length(others) > 0) {
      runs_of_reports(list(tool = run$tool, facts = run$facts, reports = others))
    }
  )
}

# Reports may spell a kernel's name differently, but then agree on the time.
is_same_work <- function(report, kept) {
  kernel_time <- sum(vapply(kept, `[[`, 1, "kernel_time"))
  kernels <- grep("^\\[", report$methods, value = TRUE, invert = TRUE)
  telling <- if (length(kernels) > 0) kernels else report$methods
  any(telling %in% unlist(lapply(kept, `[[`, "methods"))) ||
    report$n_rows == 0 ||
    (kernel_time > 0 && abs(report$kernel_time / kernel_time - 1) < 0.001)
}

# Each row of either, with the columns of both where they are of one kernel on one device.
join_summaries <- function(first, second) {
  if (is.null(first) || is.null(second)) {
    return(first %||% second)
  }
  key <- function(rows) {
    paste(rows$method, if (!all(is.na(first[["device"]]))) rows[["device"]])
  }
  partner <- match(key(first), key(second))
  partner[duplicated(partner)] <- NA
  joined <- with_columns(first, take_rows(second, partner))
  stack_frames(list(joined, take_rows(second, !seq_len(nrow(second)) %in% partner)))
}

with_total_sizes <- function(operations, sizes) {
  if (is.null(sizes) || is.null(operations[["numCalls"]])) {
    return(operations)
  }
  with_columns(operations, take_rows(sizes, match(operations$method, sizes$method)))
}
