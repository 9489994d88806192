# The parts of a printed profile that speak of R.

# Past this share of the time, a line says too little, and its calls are shown.
dominant_share <- 0.8

is_dominated <- function(times, site) {
  max(sum_by(times, site, max(site, 0L, na.rm = TRUE)), 0) >
    dominant_share * sum(times, na.rm = TRUE)
}

idle_section <- function(x, width) {
  times <- idle_times(x)
  stacks <- side_tables(x)$stacks
  site <- group_stacks(stacks, times, "line")$site
  by_call <- group_idle_times(x, times, "call")
  looks_inside <- is_dominated(times$duration, site) && grepl(" > ", by_call$call[1], fixed = TRUE)
  reasons <- if (looks_inside) by_call else group_idle_times(x, times, "line")
  if (nrow(reasons) > 0) {
    c("", "Why the GPU was idle:", format_idle_times(first_rows(reasons, 3), width))
  }
}

call_section <- function(x, width) {
  site <- group_stacks(side_tables(x)$stacks, x, "line")$site
  calls <- if (is_dominated(x$gputime, site)) summary(x, by = "call")
  if (any(calls$depth > 0)) {
    c(
      "",
      "One line launched most of the work, through these calls:",
      format_table(call_cells(first_rows(calls, 10)), "call", width)
    )
  }
}

# What is held may be a framework's pool of freed blocks, so it is never called a leak.
memory_notes <- function(memory) {
  used <- take_rows(memory, memory$inuse > 0 | memory$action %in% "failed")
  vapply(
    split(seq_len(nrow(used)), group_numbers(used[c("run", "device")])),
    USE.NAMES = FALSE,
    FUN.VALUE = "",
    function(rows) {
      own <- memory$run == used$run[rows[1]] & memory$device %in% used$device[rows[1]]
      held <- utils::tail(memory$inuse[own], 1)
      failures <- sum(used$action[rows] == "failed")
      paste0(
        "Memory allocated peaked at ",
        format_bytes(max(used$inuse[rows])),
        if (!is.na(used$total[rows[1]])) paste(" of", format_bytes(used$total[rows[1]])),
        if (held > 0) {
          sprintf("; %s is still held, in use or in a framework's cache", format_bytes(held))
        },
        if (failures > 0) sprintf("; %s failed", count_of(failures, "allocation")),
        "."
      )
    }
  )
}
