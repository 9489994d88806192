#' A profile's side tables
#'
#' Gets what a profile knows besides its operations. Every table has the column `run`. Tables are
#' kept whole when a profile is subset.
#'
#' * `"runs"`: one row for each profiled process, with its `host`, `pid`, `source` (the profiler that
#'   wrote the log), `origin` (the clock time at which `start` is 0), `walltime` (the time spent
#'   capturing), the numbers of `operations` and of `dropped` records, and whether its log is
#'   `complete`. In another tool's log, `walltime` runs from its first record to its last. With workers
#'   or forked children, `process` says which each is: see [cudaProfiler()]. A torch trace of
#'   distributed training gives its `rank`.
#' * `"devices"`: each device that was used, as [getDeviceProperties()] describes it.
#' * `"api"` (option `apitrace`): each CUDA call on the host, with its `name`, `start`, `cputime`,
#'   `thread` (0 is R's) and `result` code. `id` is the first operation that it launched, and
#'   `correlation` matches that column of all of them. A row from another tool's summary stands for
#'   `numCalls` calls.
#' * `"memory"` (option `memorytrace`): each `action`, `"alloc"`, `"free"` or `"failed"`, with its
#'   `kind` of memory, `start`, `bytes`, `address`, `device`, `context`, its call's `correlation`, and
#'   the R line as operations have it. `inuse` is what the run had allocated on that device by then,
#'   so its maximum is the peak, and `total` is the device's size. `held` marks what was not freed by
#'   the end. That need not be a leak: frameworks keep freed blocks in a pool, which is all that CUDA sees.
#' * `"ranges"` (option `nvtx`): each range's path (`range`), `name`, `start`, `end`, `thread` and `depth`.
#' * `"stacks"` (option `rstack`): R's frames. Each `stack` has a `parent`, the function's `name` and
#'   `package`, and where it was in your own code: `file`, `line` and `code`.
#' * `"counters"`: each `counter` column's `unit`. In our own logs, also the Perfworks `metric` behind
#'   it, and whether that is only `approximate`.
#' * `"blocks"` (option `blocktimes`): each `block` of each timed launch (`id`), from 0 with x fastest,
#'   and its `sm`, `start` and `end`.
#' * `"sm"`: the `value` of each `counter` on each `sm`, for the operation `id`. From `blocktimes`
#'   the counters are `"busytime"`, the union of the SM's blocks, and `"blocks"`; from nvprof they are
#'   its events and metrics. Those that count in links or cache slices are in `"instances"`.
#' * `"timers"`: as [cudaTimers()] gives them, for what ran during capture.
#' * `"hotlines"` (option `pcsampling`): each `kernel`'s source lines, as `file`, `line` and `code`, most
#'   sampled first, with their `samples`, `share` of all samples, and main `stall` reason. With no line
#'   information a row is a whole function. `"pcsamples"` has every reason's count.
#' * `"program"`: from [profileProgram()], the `command`, its `pid`, its exit `status` (128 + N if
#'   signal N killed it) and that `signal`'s description. `profiled` and `unprofiled` count the
#'   processes in which the profiler started, and in which it could not.
#' * `"events"`: each start and stop, and what was noted in between.
#' * `"header"`: the lines of the log's header.
#' * `"samples"`, `"states"`, `"rangemarks"` and `"libcalls"`: the notes from which R lines, idle time,
#'   ranges and library calls are worked out.
#'
#' Timers and hot lines are totals. They take in a little of what ran after `maxOperations` or
#' `duration` ended capture, and a window made with `from` and `to` has none.
#'
#' A table that a later release wrote is kept under its own name.
#'
#' @param x A profile.
#' @param what The table's name.
#' @return A data frame.
#' @export
#' @examples
#' info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
#' cudaTable(info, "runs")
#' cudaTable(info, "memory")
cudaTable <- function(x, what) {
  check_profile(x)
  tables <- side_tables(x)
  if (missing(what)) {
    what <- NULL
  }
  options <- c(api = "apitrace", memory = "memorytrace", ranges = "nvtx", stacks = "rstack")
  options <- c(options, blocks = "blocktimes", sm = "blocktimes", hotlines = "pcsampling")
  if (is_string(what) && what %in% setdiff(names(options), names(tables))) {
    stop_lacking(sprintf("table '%s'", what), options[[what]])
  }
  check_choice(what, names(tables))
  tables[[what]]
}

stop_lacking <- function(what, option) {
  stop_rcuda(
    "argument",
    sprintf("This profile has no %s.", what),
    c(
      sprintf(
        "profileCUDA() records that if its config has the option '%s': see ?cudaProfiler.",
        option
      ),
      if (option == "rstack") "That option works in R itself, and not in profileProgram()."
    )
  )
}

# The total count of one kind of event; an event with no count counts once.
count_events <- function(events, event) {
  counts <- events$count[events$event %in% event]
  sum(ifelse(is.na(counts), 1, counts))
}

# The stretches in which one run was capturing, as list(start, end).
capture_intervals <- function(events) {
  switches <- take_rows(events, events$event %in% c("start", "stop"))
  starts <- which(switches$event == "start")
  list(start = switches$time[starts], end = switches$time[starts + 1])
}

table_of <- function(x, name) {
  side_tables(x)[[name]]
}
