# The formats that readCUDAProfile() knows, and how it tells them apart.

old_log_mark <- "(CUDA|OPENCL)_PROFILE_LOG_VERSION"

# A binary format begins with its `magic`. A text format's `signature` is regular expressions, and
# the earliest match wins. A line that matches has all the words of one of its `words`.
# `read(source, window)` gives a list of runs for complete_run().
log_formats <- function() {
  tables <- lapply(Filter(function(table) !is.null(table$words), table_formats()), function(table) {
    list(signature = table$begins, words = table$words, read = read_tables)
  })
  others <- list(
    list(magic = "SQLite format 3", read = read_database),
    list(magic = "NVIDIA Tegra Profiler Report", read = refuse_nsys_report),
    list(magic = c(charToRaw("NVR"), as.raw(0)), read = refuse_ncu_report),
    list(magic = "PK\003\004", read = refuse_zip),
    list(magic = as.raw(c(0x1f, 0x8b)), read = read_compressed),
    list(magic = "BZh", read = read_compressed),
    list(magic = c(as.raw(0xfd), charToRaw("7zXZ")), read = read_compressed),
    list(signature = old_log_mark, words = "_profile_log_version", read = read_log),
    list(signature = header_with("method", "gputime"), words = "method gputime", read = read_log),
    list(signature = chrome_signature, words = chrome_log_key, read = read_chrome),
    list(signature = rprof_mark, words = "sample.interval", read = refuse_rprof),
    list(
      signature = torch_keys,
      words = c("traceEvents", "Properties\"", "\"ph\""),
      read = read_torch
    )
  )
  c(others, tables)
}

# The sections that read_tables() finds in text: see there. The first that matches a line has it.
table_formats <- function() {
  nvprof <- function(...) list(tool = "nvprof", ...)
  ncu <- function(...) list(tool = "Nsight Compute", ...)
  nsys <- function(...) list(tool = "Nsight Systems", ...)
  list(
    list(
      begins = nvprof_message,
      words = c("profiling", "result", "calls", "dependency", "device"),
      read = read_nvprof_message
    ),
    list(
      begins = "^\\[\\d+\\] \\S.*@\\S+\\W*$",
      read = read_ncu_process,
      confirms = function(open, following) {
        is.na(following) || matches(any_of(c(ncu_launch_end, ncu_device_line)), following)
      }
    ),
    list(begins = nsys_title, read = read_nsys_title),
    ncu(
      begins = ncu_launch_end,
      words = c("context stream", "invocation"),
      read = read_ncu_text,
      repeats = function(...) TRUE
    ),
    ncu(
      begins = header_with("Kernel Name", "Metric Name"),
      words = "kernel metric",
      read = read_ncu_details,
      repeats = identical
    ),
    ncu(
      begins = header_with("Kernel Name", "Process ID"),
      words = "kernel process",
      read = read_ncu_raw
    ),
    nsys(
      begins = header_with("Time ?\\(%\\)", "Total Time"),
      words = "total time",
      read = read_nsys_summary
    ),
    nsys(
      begins = header_with("Total", "Count|Operations", "Operation|Name"),
      words = c("total count", "total operations"),
      read = read_nsys_sizes
    ),
    nsys(
      begins = header_with("Start", "Duration", "CorrId"),
      words = "corrid",
      read = read_nsys_trace,
      streams = TRUE
    ),
    list(begins = other_nsys_header, read = read_other_nsys_table),
    nvprof(
      begins = header_with("Time ?\\(%\\)", "Calls", "Name"),
      words = "time calls name",
      read = read_nvprof_summary
    ),
    nvprof(
      begins = header_with("Event Name", "Kernel", "Values"),
      words = "event kernel values",
      read = read_nvprof_event_lists
    ),
    nvprof(
      begins = header_with("Invocations", "(Event|Metric) Name"),
      words = "invocations name",
      read = read_nvprof_counters
    ),
    nvprof(
      begins = header_with("Start", "Duration", "Name"),
      words = "start duration name",
      read = read_nvprof_trace,
      streams = TRUE
    ),
    nvprof(
      begins = header_with("Context", "Stream", "Kernel"),
      words = "context stream kernel",
      read = read_nvprof_trace,
      streams = TRUE
    ),
    list(begins = header_with("Count", "Avg Size"), read = pass_over),
    list(
      begins = rule_of_dashes,
      read = pass_over,
      confirms = ends_ruled_table
    ),
    list(
      begins = any_of(c(old_log_mark, "\"traceEvents\" *:")),
      read = read_other_log
    )
  )
}
