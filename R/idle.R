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
#' system allows. A gap between calls takes the nearest sample from a gap like it, or else the nearer
#' call's line. So a line needs some tens of milliseconds in all for a good estimate.
#'
#' With several processes, each has rows of its own, for the time in which its device ran nobody's
#' work. Processes share a GPU if its UUID is the same, and are lined up by their hosts' clocks. One that
#' launched nothing, such as a cluster's caller, has the device `NA`, which is idle when all GPUs are.
#'
#' @param x A whole profile, made with the option `rstack` and with no counters. One that lost records
#'   is an error, as its GPU may have been at work when it seems idle.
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
  obstacle <- idle_obstacle(x)
  if (obstacle != "replayed") {
    require_table(x, "stacks", "R stacks")
  }
  if (obstacle != "none") {
    refuse_idle_time(x, obstacle)
  }
  group_idle_times(x, idle_times(x), by)
}

refuse_idle_time <- function(x, obstacle) {
  switch(
    obstacle,
    replayed = stop_rcuda(
      "argument",
      "Kernels were replayed for counters, so the gaps between them are the profiler's and not the program's.",
      "For idle time, profile again with no counters."
    ),
    dropped = stop_rcuda(
      "argument",
      "Records are missing, so the GPU may have been at work when it seems idle.",
      missing_record_notes(x)
    ),
    stop_rcuda(
      "argument",
      "Idle time needs every operation, and R's stack in every run.",
      "Give a whole profile, made with the option 'rstack', and subset the result."
    )
  )
}

group_idle_times <- function(x, times, by) {
  runs <- table_of(x, "runs")
  grouping <- group_stacks(x, times, by, times$duration)
  group <- group_numbers(c(grouping, times[c("cause", "run", "device")]))
  first <- !duplicated(group)
  run <- factor(times$run[first], levels(runs$run))
  idletime <- sum_by(times$duration, group, sum(first))
  result <- new_table(c(
    lapply(grouping[names(grouping) != "site"], `[`, first),
    list(
      cause = factor(times$cause[first], idle_causes),
      idletime = idletime,
      share = idletime / runs$walltime[match(run, runs$run)],
      run = run,
      device = times$device[first]
    )
  ))
  structure(take_rows(result, order(-idletime)), class = c("CUDAIdleTime", "data.frame"))
}
