#' Set up, start and stop the profiler
#'
#' `cudaProfiler()` sets up a log, and by default starts capturing into it. `cudaStopProfiler()`
#' pauses and `cudaStartProfiler()` resumes, as often as you like. After each stop the log is
#' complete, asynchronous work included, and [readCUDAProfile()] can read it. [profileCUDA()] does
#' all of this round one expression.
#'
#' Capture covers every kernel, copy and memset in the process: from any library, thread, stream,
#' context or device, and inside CUDA graphs. It serialises kernels only for counters, and does not itself
#' initialise CUDA. An operation is captured if it is launched while capture is on.
#'
#' A new `cudaProfiler()` finishes the one before, but inside [profileCUDA()] it is an error of class
#' `rcuda_busy`. With no profiler set up, `cudaStartProfiler()`
#' and `cudaStopProfiler()` only mark a region for Nsight; as the driver needs a context for that,
#' `cudaStartProfiler()` then creates one if none is current.
#'
#' @section Many processes:
#' With `cluster`, each worker is profiled too, and every start and stop reaches it. Children that
#' package parallel forks are profiled with or without it, unless their parent has initialised CUDA.
#' Each stop adds their logs to `file`, as a run for each process. In `cudaTable(x, "runs")`, `process`
#' is then `"caller"`, `"worker 1"` or `"fork"` and a pid, and `origin` is by each host's clock.
#'
#' Workers need RCUDA, but no shared file system. A caller with no GPU has an empty run. A process that
#' cannot be profiled, dies or is still busy is named in one warning of class `rcuda_worker`, and costs
#' only its own records.
#'
#' @section The configuration file:
#' It has one option a line, in any letter case, and `#` starts a comment. An unknown word is
#' ignored with a warning. The options marked * are in the default file. Another file replaces that one,
#' so to add an option:
#'
#' ```
#' config <- tempfile()
#' writeLines(c(readLines(system.file("prof.config", package = "RCUDA")), "blocktimes"), config)
#' ```
#'
#' | option | adds |
#' |---|---|
#' | `timestamp` | `timestamp`: when the launching call began |
#' | `gpustarttimestamp`, `gpuendtimestamp` | those columns: nanoseconds since the profile began |
#' | `gridsize` | `gridsizeX`, `gridsizeY` |
#' | `gridsize3d`* | `gridsizeX`, `gridsizeY`, `gridsizeZ` |
#' | `threadblocksize`* | `threadblocksizeX`, `threadblocksizeY`, `threadblocksizeZ` |
#' | `dynsmemperblock`* | dynamic shared memory for each block |
#' | `stasmemperblock`* | static shared memory for each block |
#' | `regperthread`* | registers for each thread |
#' | `localmemperthread`* | bytes of local memory for each thread; `NA` for a kernel launched only in graphs |
#' | `streamid`* | the stream's number |
#' | `cacheconfigrequested`, `cacheconfigexecuted` | 0 no preference, 1 shared memory, 2 L1, 3 equal |
#' | `memtransfersize`* | bytes copied or set |
#' | `memtransferdir`* | 1 to the device, 2 to the host, 3 on or between devices |
#' | `memtransferhostmemtype`* | 0 pageable, 1 page-locked, 2 no host memory |
#' | `localblocksize` | `localworkgroupsize`, which is for OpenCL and so is `NA` |
#' | `apitrace`* | table `api` and column `correlation`: see [cudaTable()] |
#' | `memorytrace`* | table `memory` |
#' | `rstack`* | `srcfile`, `srcline`, `rfunction`, `stack`, and what [cudaIdleTime()] needs; implies `apitrace` |
#' | `nvtx`* | column `range` and table `ranges`: see [cudaRange()]; implies `apitrace` |
#' | `libcall`* | column `libcall`; implies `apitrace` |
#' | `blocktimes` | tables `blocks` and `sm`, for kernels that [loadModule()] has from source or PTX |
#' | `pcsampling` | table `hotlines`: where kernels' warps stand, by source line |
#' | `profilelogformat CSV` or `KVP` | sets `format`, unless the call gives it |
#' | `enableonstart 0` or `1` | sets `start`, unless the call gives it |
#' | `conckerneltrace`, `countermodeaggregate` | nothing: accepted for old files |
#' | a counter's name | its column; a set's name gives several: see [cudaCounters()] |
#'
#' @param file The log's name. An existing file is replaced only if it is empty or a log.
#' @param config The configuration file's name.
#' @param format `cudaCSV` or `cudaKeyValuePair`, or a string that in lower case starts the name of
#'   one format only: `"csv"` or `"cudacsv"`, `"keyvaluepair"` or `"cudakeyvaluepair"`.
#' @param start Whether to start at once. If `FALSE`, capture waits for `cudaStartProfiler()`.
#' @param delay,duration Capture only from `delay` seconds after the first start, and for `duration`
#'   seconds. Pauses do not stop this clock.
#' @param maxOperations Capture ends by itself after this many operations, and the next stop warns.
#' @param counters Hardware counters to collect, besides the config's: Perfworks' names, the old
#'   profilers' names, or the sets `"roofline"`, `"memory"`, `"occupancy"`, `"stalls"` and `"advice"`.
#'   Kernels are then replayed, one at a time: see [cudaCounters()].
#' @param kernels An extended regular expression, as POSIX has them.
#'   Only the kernels whose `name` matches are replayed.
#' @param cluster A cluster of package parallel, such as parallelly and mirai also make. `TRUE` takes the
#'   workers of the active future plan, or else [parallel::getDefaultCluster()], or else `mirai::daemons()`.
#' @param finish If `TRUE`, also close the log and let go of CUPTI, which otherwise slows each
#'   launch a little. CUPTI stays attached where releasing it is unsafe: before version 12.6, when
#'   another tool has used it, after a kernel's fault, and while other threads are calling CUDA.
#'   It also stays after the 100th release in a process, since each leaks a little memory.
#' @return `cudaProfiler()` returns `file`. The others return `NULL`, invisibly.
#' @export
#' @examples
#' if (getNumDevices() > 0) {
#'   log <- cudaProfiler(format = cudaCSV, start = FALSE)
#'   warm_up <- copyToDevice(1:1000)
#'   cudaStartProfiler()
#'   x <- copyToDevice(1:1000)
#'   cudaStopProfiler(finish = TRUE)
#'   print(readCUDAProfile(log))
#'
#'   log <- cudaProfiler(format = cudaKeyValuePair)
#'   x <- copyToDevice(1:1000)
#'   cudaStopProfiler(finish = TRUE)
#'   grep("^method=", readLines(log), value = TRUE)
#' }
cudaProfiler <- function(
  file = tempfile(),
  config = getOption("CUDAProfilerConfig", system.file("prof.config", package = "RCUDA")),
  format = "csv",
  start = TRUE,
  delay = 0,
  duration = Inf,
  maxOperations = 5e6,
  counters = character(),
  kernels = NULL,
  cluster = NULL
) {
  check_not_benchmarking()
  check_not_in_expression()
  check_path(file)
  check_capture_limits(start, delay, duration, maxOperations)
  log_format <- as_log_format(format)
  settings <- read_config(config, counters)
  pattern <- as_kernel_pattern(kernels, settings$counters)
  workers <- as_workers(cluster)
  if (missing(format)) {
    log_format <- settings$format %||% log_format
  }
  if (missing(start)) {
    start <- as.logical(settings$start %||% start)
  }
  path <- as_log_path(file, config)

  limits <- as.double(c(delay, duration, maxOperations, getOption("cli.progress_show_after", 2)))
  profiler <- new_profiler(path, maxOperations)
  open_own <- function() {
    .Call(rcuda_c_driver_version) # with no driver, that is the error to give
    check_no_other_tool()
    load_library("cupti")
    check_stack_reading()
    finish_open_profiler()
    config_path <- normalizePath(config)
    .Call(
      rcuda_c_profiler_open,
      path,
      log_format,
      config_path,
      settings$core,
      start,
      limits,
      pattern,
      is.null(workers) && has_workers()
    )
    profiler$real_path <- normalizePath(path, mustWork = FALSE)
    follow_forks(profiler$folder)
  }
  if (is.null(workers)) {
    open_own()
  } else {
    arguments <- list(
      format = log_format,
      delay = delay,
      duration = duration,
      maxOperations = maxOperations,
      counters = counters,
      kernels = kernels
    )
    open_with_workers(profiler, open_own, workers, read_bytes(config), arguments)
  }
  the$profiler <- profiler
  if (start) {
    cudaStartProfiler()
  }
  file
}

#' @rdname cudaProfiler
#' @export
cudaStartProfiler <- function() {
  check_not_benchmarking()
  profiler <- if (profiler_is_open()) the$profiler
  if (is.null(profiler) && !is.null(the$profiler$displaced_log)) {
    warn_rcuda(
      "dropped",
      sprintf(
        "Nothing is captured: profileCUDA() has finished the profiler of %s.",
        quoted(the$profiler$displaced_log)
      ),
      "Call cudaProfiler() again, with another file."
    )
  }
  take_back_appendix(profiler)
  if (is.null(profiler$workers)) {
    start_own_capture()
  } else {
    start_with_workers(profiler)
  }
  invisible()
}

#' @rdname cudaProfiler
#' @export
cudaStopProfiler <- function(finish = FALSE) {
  check_flag(finish)
  check_not_benchmarking()
  if (!profiler_is_open()) {
    .Call(rcuda_c_profiler_mark, FALSE)
    return(invisible())
  }
  profiler <- the$profiler
  if (!isTRUE(profiler$is_over)) {
    note_stop_in_command(profiler)
  }
  if (captures_here(profiler)) {
    switch_profiler("paused")
    .Call(rcuda_c_profiler_mark, FALSE)
    rescue_log(profiler)
  }
  stop_workers(profiler, finish)
  if (finish && captures_here(profiler)) {
    switch_profiler("finished")
  }
  gather_logs(profiler, finish)
  warn_of_report(profiler)
  invisible()
}

check_capture_limits <- function(start, delay, duration, maxOperations) {
  check_flag(start)
  check_number(delay, "a number of seconds, 0 or more", function(x) x >= 0 && is.finite(x))
  check_number(duration, "a number of seconds above 0", function(x) x > 0)
  check_number(maxOperations, "a whole number from 1, or Inf", function(x) is_whole(x, 1, Inf))
}

# `taken` are files that the log must not replace.
as_log_path <- function(file, taken) {
  path <- as_writable_path(file)
  if (
    normalizePath(path, mustWork = FALSE) %in%
      normalizePath(c(taken, "/dev/null"), mustWork = FALSE)
  ) {
    stop_rcuda(
      "io",
      sprintf("%s cannot be the log.", quoted(file)),
      "Choose a file of its own.",
      file = file
    )
  }
  check_replaceable(path, "log", file)
  path
}

# `folder` is for the logs of other processes, and exists only once there are some.
new_profiler <- function(path, max_operations) {
  list2env(
    list(
      path = path,
      folder = tempfile("rcuda"),
      pid = Sys.getpid(),
      max_operations = max_operations,
      has_log = TRUE
    ),
    parent = emptyenv()
  )
}

start_own_capture <- function() {
  is_marked <- .Call(rcuda_c_profiler_mark, TRUE)
  if (profiler_is_open()) {
    failure <- switch_profiler("running")$tracing
    if (!is.null(failure)) {
      switch_profiler("finished")
      stop_from_core(failure)
    }
    the$profiler$is_running <- TRUE
  } else if (!is_marked) {
    cuGetContext()
    .Call(rcuda_c_profiler_mark, TRUE)
  }
}

# A forked child leaves its parent's profiler alone.
profiler_is_open <- function() {
  profiler <- the$profiler
  identical(profiler$pid, Sys.getpid()) && (!is.null(profiler$workers) || captures_here(profiler))
}

is_capturing <- function() {
  profiler_is_open() && (isTRUE(the$profiler$is_running) || isTRUE(the$profiler$workers_run))
}

captures_here <- function(profiler) {
  is.null(profiler$own_failure) && .Call(rcuda_c_profiler_is_open)
}

finish_open_profiler <- function() {
  if (profiler_is_open()) cudaStopProfiler(finish = TRUE)
}

profiler_modes <- c("paused", "running", "finished")

# Waits until the capture thread has made the switch, and returns its report.
switch_profiler <- function(mode) {
  the$profiler$report <- .Call(
    rcuda_c_profiler_switch,
    match(mode, profiler_modes) - 1L
  )
}
