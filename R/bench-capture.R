# The profiler as a stopwatch. Each timed run is a range, whose length is its wall time.

timed_range <- "cudaBench iteration"

# Evaluates `code` with a paused profiler of our own, and then puts the user's last one back.
with_bench_profiler <- function(code) {
  check_not_benchmarking()
  if (profiler_is_open()) {
    stop_rcuda(
      "busy",
      "cudaBench() needs the profiler, which is in use.",
      "Call it outside profileCUDA(), or after cudaStopProfiler(finish = TRUE)."
    )
  }
  users_profiler <- the$profiler
  config <- tempfile()
  log <- tempfile()
  on.exit(suspendInterrupts({
    if (profiler_is_open()) {
      switch_session(the$profiler, "finished")
    }
    the$profiler <- users_profiler
    the$bench_pid <- NULL
    unlink(c(config, log))
  }))
  writeLines(c("nvtx", "timestamp"), config)
  cudaProfiler(log, config, start = FALSE, maxOperations = Inf)
  the$bench_pid <- Sys.getpid()
  code
}

switch_or_stop <- function(mode) {
  status <- switch_session(the$profiler, mode)
  failure <- status$tracing %||% status$writing
  if (!is.null(failure)) stop_from_cuda(failure)
}

# All that has been captured. With records missing, the times would be too short.
read_bench_profile <- function() {
  cause <- "cudaBench() cannot tell the GPU's times."
  profile <- tryCatch(
    readCUDAProfile(the$profiler$path),
    rcuda_dropped = function(loss) stop_rcuda("dropped", cause, conditionMessage(loss))
  )
  unrecorded <- if (!"kernel" %in% profile$kind) kernels_went_unrecorded(profile)
  if (!is.null(unrecorded)) {
    stop_rcuda("dropped", cause, unrecorded)
  }
  profile
}

# The `gputime` and `walltime` of each timed run, in order.
iteration_times <- function(operations, ranges) {
  ranges <- in_time_order(take_rows(ranges, ranges$name == timed_range & ranges$thread == 0))
  # The middle of its call is well inside the range. An operation may also have no call on record.
  launched <- operations$timestamp + operations$cputime / 2
  launched <- ifelse(is.na(launched), operations$start, launched)
  iteration <- latest_before(launched, ranges$start)
  rows <- which(launched < ranges$end[iteration])
  start <- operations$start[rows]
  # Runs do not overlap, so each busy stretch belongs to the run of its first operation.
  busy <- merge_intervals(start, start + operations$gputime[rows])
  owner <- iteration[rows][match(busy$start, start)]
  list(
    gputime = sum_by(busy$end - busy$start, owner, nrow(ranges)),
    walltime = ranges$end - ranges$start
  )
}
