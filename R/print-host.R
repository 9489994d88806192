# The parts of a printed profile that speak of R.

# Past this share of the time, a line says too little, and its calls are shown.
dominant_share <- 0.8

is_dominated <- function(times, site) {
  max(sum_by(times, site, max(site, 0L, na.rm = TRUE)), 0) >
    dominant_share * sum(times, na.rm = TRUE)
}

idle_section <- function(x, timelines, width) {
  times <- idle_times(x, timelines)
  # That a cluster's caller waits for its workers explains nothing.
  times <- take_rows(times, times$run %in% x$run | times$cause != "blocked")
  site <- group_stacks(x, times, "line")$site
  by_call <- group_idle_times(x, times, "call")
  looks_inside <- is_dominated(times$duration, site) && grepl(" > ", by_call$call[1], fixed = TRUE)
  reasons <- if (looks_inside) by_call else group_idle_times(x, times, "line")
  if (nrow(reasons) > 0) {
    c("", "Why the GPU was idle:", format_idle_times(first_rows(reasons, 3), width))
  }
}

call_section <- function(x, width) {
  site <- group_stacks(x, x, "line")$site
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
memory_notes <- function(x) {
  memory <- table_of(x, "memory")
  most_notes <- 3L
  used <- take_rows(memory, memory$inuse > 0 | memory$action %in% "failed")
  groups <- unname(split(seq_len(nrow(used)), group_numbers(used[c("run", "device")])))
  failures <- vapply(groups, function(rows) sum(used$action[rows] == "failed"), 1)
  peaks <- vapply(groups, function(rows) max(used$inuse[rows]), 1)
  notes <- vapply(utils::head(order(-failures, -peaks), most_notes), FUN.VALUE = "", function(i) {
    first <- take_rows(used, groups[[i]][1])
    held <- utils::tail(memory$inuse[memory$run == first$run & memory$device %in% first$device], 1)
    paste0(
      if (length(groups) > 1 || nlevels(memory$run) > 1) {
        paste0(device_label(as.integer(first$run), first$device, nlevels(memory$run)), ": memory")
      } else {
        "Memory"
      },
      " allocated peaked at ",
      format_bytes(peaks[i]),
      if (!is.na(first$total)) paste(" of", format_bytes(first$total)),
      if (held > 0) {
        sprintf("; %s is still held, in use or in a framework's cache", format_bytes(held))
      },
      if (failures[i] > 0) sprintf("; %s failed", count_of(failures[i], "allocation")),
      "."
    )
  })
  c(notes, if (length(groups) > most_notes) "For the other peaks, see cudaTable(x, \"memory\").")
}

# Processes that share a GPU may number it differently.
device_label <- function(runs, device, n_runs) {
  if (length(runs) > 1) {
    return(sprintf("The GPU that runs %s share", format_numbers(runs)))
  }
  paste0(
    if (n_runs > 1) sprintf("Run %d, device", runs) else "Device",
    if (!is.na(device)) paste0(" ", device)
  )
}
