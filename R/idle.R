#' Why the GPU was idle
#'
#' Splits all the time in which a device ran nothing by what R was doing then. For each device, busy
#' time plus idle time is the wall time.
#'
#' | cause | R was |
#' |---|---|
#' | `R` | computing, in R or in native code |
#' | `blocked` | off the CPU: sleeping, reading, or waiting for other threads or processes |
#' | `gc` | collecting garbage |
#' | `alloc` | allocating or freeing CUDA memory |
#' | `load` | creating a context, or loading or compiling a module |
#' | `launch` | inside any other CUDA call |
#' | `profiler` | starting, stopping or sampling for RCUDA |
#'
#' Time in CUDA calls is exact, however short the gaps. The rest is split by R's CPU clock, read each
#' millisecond, and goes to lines by samples of R's stack, taken each 1 to 10 ms of CPU time as the
#' system allows. So a line needs some tens of milliseconds in all for a good estimate.
#'
#' With several processes, each has rows of its own, for the time in which its device ran nobody's
#' work. Processes share a GPU if its UUID is the same, and are lined up by their hosts' clocks. One that
#' launched nothing, such as a cluster's caller, has the device `NA`, which is idle when all GPUs are.
#'
#' @param x A whole profile, made with the option `rstack` and with no counters.
#' @param by `"line"`: the innermost line of your own code. `"function"`: the innermost function of
#'   your own. `"call"`: the chain of calls, also inside packages. `"cause"`: nothing but the cause.
#' @return A data frame, largest first, with the grouping (`srcfile`, `srcline` and `code`; `rfunction`;
#'   or `call`), `cause`, `idletime` in microseconds, its `share` of the wall time, `run` and `device`.
#' @export
#' @examples
#' info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
#' cudaIdleTime(info)
#' cudaIdleTime(info, by = "cause")
cudaIdleTime <- function(x, by = "line") {
  check_profile(x)
  check_choice(by, c("line", "function", "call", "cause"))
  if (was_replayed(side_tables(x)$events)) {
    stop_rcuda(
      "argument",
      "Kernels were replayed for counters, so the gaps between them are the profiler's and not the program's.",
      "For idle time, profile again with no counters."
    )
  }
  require_stacks(x)
  if (!has_timeline(x)) {
    stop_rcuda(
      "argument",
      "Idle time needs every operation, and R's stack in every run.",
      "Give a whole profile, made with the option 'rstack', and subset the result."
    )
  }
  group_idle_times(x, idle_times(x), by)
}

has_timeline <- function(x) {
  tables <- side_tables(x)
  all(host_timeline_tables %in% names(tables)) &&
    !was_replayed(tables$events) &&
    is_whole_profile(x) &&
    length(sampled_runs(tables)) > 0 &&
    all(tables$runs$run %in% sampled_runs(tables) | tables$runs$operations == 0)
}

idle_times <- function(x, timelines = run_timelines(x)) {
  for_each_timeline(timelines, function(timeline, run) {
    stack_frames(Map(timeline$busy, attr(timeline$busy, "device"), f = function(busy, device) {
      with_columns(times_in_state(timeline, busy, "idle", run), list(device = device))
    }))
  })
}

group_idle_times <- function(x, times, by) {
  tables <- side_tables(x)
  grouping <- group_stacks(tables$stacks, times, by, times$duration)
  group <- group_numbers(c(grouping, times[c("cause", "run", "device")]))
  first <- !duplicated(group)
  run <- factor(times$run[first], levels(tables$runs$run))
  idletime <- sum_by(times$duration, group, sum(first))
  result <- new_frame(c(
    lapply(grouping[names(grouping) != "site"], `[`, first),
    list(
      cause = factor(times$cause[first], idle_causes),
      idletime = idletime,
      share = idletime / tables$runs$walltime[match(run, tables$runs$run)],
      run = run,
      device = times$device[first]
    )
  ))
  structure(take_rows(result, order(-idletime)), class = c("CUDAIdleTime", "data.frame"))
}

# The grouping columns for a frame that has `run` and `stack`.
group_stacks <- function(stacks, frame, by, weights) {
  rows <- stack_rows(stacks, frame$stack, frame$run)
  switch(
    by,
    line = user_locations(stacks, rows)[c("srcfile", "srcline", "code", "site")],
    "function" = user_locations(stacks, rows)["rfunction"],
    call = {
      tree <- call_tree(stacks)
      list(call = tree$path[calls_that_matter(tree, rows, weights)])
    },
    cause = list()
  )
}

#' @export
print.CUDAIdleTime <- function(x, n = 20, width = cli::console_width(), ...) {
  if (
    nrow(x) == 0 ||
      !identical(utils::tail(names(x), 5), c("cause", "idletime", "share", "run", "device"))
  ) {
    return(NextMethod())
  }
  rows <- first_rows(x, n)
  writeLines(c(format_idle_times(rows, width), format_hidden_rows(nrow(x), nrow(rows))))
  invisible(x)
}

format_idle_times <- function(rows, width) {
  where <- place_labels(rows, width - 32)
  cells <- c(
    if (nlevels(rows$run) > 1) list(run = format_count(as.integer(rows$run))),
    if (length(unique(rows$device)) > 1) list(device = format_count(rows$device)),
    list(
      idletime = format_time(rows$idletime),
      share = format_share(rows$share),
      cause = as.character(rows$cause)
    ),
    if (!is.null(where)) list(where = where)
  )
  format_table(cells, names(cells)[length(cells)], width)
}

# Names each row's line, function or call; NULL if it has none of them.
place_labels <- function(rows, width) {
  if ("code" %in% names(rows)) {
    number <- ifelse(
      is.na(rows$srcline),
      "",
      sprintf("%s:%d  ", sub(".*/", "", rows$srcfile), rows$srcline)
    )
    ifelse(
      is.na(rows$code) & is.na(rows$srcline),
      "(unknown)",
      paste0(number, ifelse(is.na(rows$code), "", rows$code))
    )
  } else if ("rfunction" %in% names(rows)) {
    ifelse(is.na(rows$rfunction), "(top level)", rows$rfunction)
  } else if ("call" %in% names(rows)) {
    # The end of a long chain says the most.
    chain <- ifelse(is.na(rows$call), "(top level)", rows$call)
    ifelse(nchar(chain) > width, paste0("...", substring(chain, nchar(chain) - width + 4)), chain)
  }
}
