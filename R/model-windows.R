# Profiles that hold windows of a run. The events `from` and `to` say which were asked for.

has_window <- function(events) {
  "from" %in% events$event
}

window_intervals <- function(events) {
  starts <- which(events$event == "from")
  list(start = events$time[starts], end = events$time[starts + 1])
}

# Counts of calls and launches are of whole stretches, so they go. Like any run's, the last is a stop.
window_events <- function(events, asked, captured) {
  pairs <- function(intervals, names) {
    new_frame(list(
      event = rep(names, length(intervals$start)),
      time = as.double(rbind(intervals$start, intervals$end))
    ))
  }
  stack_frames(list(
    take_rows(events, !events$event %in% c("from", "to", "start", "stop", "calls", "launches")),
    pairs(asked, c("from", "to")),
    if (length(captured$start) > 0) {
      pairs(captured, c("start", "stop"))
    } else {
      new_frame(list(event = "stop"))
    }
  ))
}

window_note <- function(events) {
  asked <- unique(new_frame(window_intervals(events)))
  if (any(asked$start > 0 | asked$end < Inf, na.rm = TRUE)) {
    seconds <- function(time) paste(format(time / 1e6, digits = 10, scientific = FALSE), "s")
    sprintf(
      "It holds only the operations that started %s.",
      if (nrow(asked) > 1) {
        sprintf("in %d windows", nrow(asked))
      } else {
        paste(
          c(
            if (asked$start > 0) paste("from", seconds(asked$start)),
            if (isTRUE(asked$end < Inf)) paste("before", seconds(asked$end))
          ),
          collapse = " and "
        )
      }
    )
  }
}

# Where several of merge_parts()'s parts have a run, their windows of it give way to a part that
# has it whole, or else to one new part with all of them. `operations` are those of every part.
join_windows <- function(parts, operations) {
  runs <- lapply(parts, function(part) as.character(part$tables$runs$run))
  holders <- split(rep(seq_along(parts), lengths(runs)), factor(unlist(runs), unique(unlist(runs))))
  for (run in names(holders)[lengths(holders) > 1]) {
    own <- lapply(parts[holders[[run]]], function(part) {
      lapply(part$tables, function(table) take_rows(table, table$run == run))
    })
    is_windowed <- vapply(own, function(tables) has_window(tables$events), NA)
    for (i in holders[[run]][is_windowed]) {
      parts[[i]]$tables <- lapply(parts[[i]]$tables, function(table) {
        take_rows(table, table$run != run)
      })
    }
    if (all(is_windowed)) {
      joined <- join_window_tables(
        own,
        take_rows(operations[c("id", "start")], operations$run == run)
      )
      parts <- c(parts, list(list(tables = joined)))
    }
  }
  parts
}

# `windows` has each window's side tables.
join_window_tables <- function(windows, operations) {
  operations <- take_rows(operations, !duplicated(operations$id))
  windows <- windows[!duplicated(windows)]
  asked <- lapply(windows, function(tables) window_intervals(tables$events))
  n_lacking <- unlist(Map(windows, asked, f = function(tables, intervals) {
    tables$runs$operations -
      sum(is_inside(operations$start, do.call(merge_intervals, intervals)), na.rm = TRUE)
  }))
  union_of <- function(intervals) {
    do.call(merge_intervals, stack_frames(lapply(intervals, new_frame)))
  }
  captured <- union_of(lapply(windows, function(tables) capture_intervals(tables$events)))

  all_tables <- do.call(c, unname(windows))
  tables <- lapply(split(all_tables, names(all_tables)), distinct_rows)
  tables$runs <- take_rows(tables$runs, 1L)
  tables$runs$operations <- as.integer(nrow(operations) + sum(pmax(0, n_lacking)))
  if (!is.na(tables$runs$walltime)) {
    tables$runs$walltime <- sum(captured$end - captured$start)
  }
  tables$events <- window_events(tables$events, union_of(asked), captured)
  tables$events$run <- rep(tables$runs$run, nrow(tables$events))
  tables
}

# Stacks frames, with the rows that several have taken once. A row that one frame repeats still repeats.
distinct_rows <- function(frames) {
  rows <- stack_frames(frames)
  # A call has its `id` only in the window that holds what it launched.
  is_call <- all(c("id", "correlation", "cputime", "thread") %in% names(rows))
  same <- group_numbers(rows[setdiff(names(rows), if (is_call) "id")])
  frame <- rep(seq_along(frames), vapply(frames, nrow, 1L))
  in_frame <- group_numbers(list(same, frame))
  repeats <- integer(nrow(rows))
  repeats[order(in_frame)] <- sequence(tabulate(in_frame))
  same <- group_numbers(list(same, repeats))
  preferred <- if (is_call) order(rows$id) else seq_len(nrow(rows))
  rows <- take_rows(rows, sort(preferred[!duplicated(same[preferred])]))
  if (is.numeric(rows[["start"]])) take_rows(rows, order(rows$start)) else rows
}
