# The warnings at a stop.

# Each is list(kind, cause, cure), for warn_rcuda().
report_problems <- function(report, max_operations) {
  limit <- list(
    "limit",
    sprintf("Capture ended at `maxOperations`, after %s.", count_of(max_operations, "operation")),
    "Raise it, or take a window out of the run with `delay` and `duration`."
  )
  failures <- lapply(Filter(length, report[c("tracing", "writing")]), function(failure) {
    list(failure$kind, "The log is incomplete.", failure$message)
  })
  c(counter_problems(report), if (report$hit_limit) list(limit), failures)
}

# A problem is still there at the next stop, but its warning is given once.
warn_of_report <- function(profiler) {
  own <- if (!is.null(profiler$report)) report_problems(profiler$report, profiler$max_operations)
  for (problem in c(own, profiler$relayed)) {
    key <- paste(problem[[1]], problem[[2]])
    if (!key %in% profiler$warned) {
      profiler$warned <- c(profiler$warned, key)
      do.call(warn_rcuda, problem)
    }
  }
  warn_of_absences(profiler)
}
