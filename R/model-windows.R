# Cuts a run down to the operations that start in a window, c(from, to) in microseconds.

is_window <- function(window) {
  window[["from"]] > 0 || window[["to"]] < Inf
}

# Returns list(operations, tables). `derive(operations, tables)` adds what is worked out from them.
# A reader that has dropped operations gives `n_operations`, the count with them, and `busy_until`,
# the latest end of those before the window.
cut_to_window <- function(operations, tables, window, derive, n_operations, busy_until) {
  check_start_times(operations, tables)
  from <- window[["from"]]
  to <- window[["to"]]
  ends <- operations$start + operations$gputime
  is_kept <- operations$start >= from & operations$start < to
  busy_until <- max(from, busy_until, ends[operations$start < from], na.rm = TRUE)
  # A log that was written from a subset still lacks the same operations.
  n_lacking <- max(0L, tables$runs$operations - (n_operations %||% nrow(operations)), na.rm = TRUE)

  # Values are derived first, because they depend on side rows outside the window.
  derived <- derive(take_rows(operations, is_kept), tables)
  operations <- derived$operations
  # The wall time starts once the earlier operations have ended, and lasts until the window's own have.
  wall <- list(
    start = min(busy_until, operations$start, to),
    end = max(to, ends[is_kept], na.rm = TRUE)
  )
  tables <- Map(derived$tables, names(derived$tables), f = function(table, name) {
    take_rows(table, is_in_window(table, name, operations, list(start = from, end = wall$end)))
  })

  captured <- capture_intervals(tables$events)
  if (length(captured$start) == 0 && !is.na(tables$runs$walltime)) {
    captured <- list(start = 0, end = tables$runs$walltime)
  }
  is_timed <- length(captured$start) > 0
  captured <- clip_intervals(captured, wall)
  asked <- if (has_window(tables$events)) {
    window_intervals(tables$events)
  } else {
    list(start = -Inf, end = Inf)
  }
  asked <- list(start = pmin(pmax(asked$start, from), to), end = pmin(pmax(asked$end, from), to))
  tables$events <- window_events(tables$events, asked, captured)
  tables$runs$walltime <- if (is_timed) sum(captured$end - captured$start) else NA_real_
  tables$runs$operations <- as.integer(nrow(operations) + n_lacking)
  list(operations = operations, tables = tables)
}

check_start_times <- function(operations, tables) {
  timed <- if (nrow(operations) > 0) operations else tables[["api"]]
  if (NROW(timed) > 0 && all(is.na(timed[["start"]]))) {
    stop_rcuda(
      "argument",
      "It has no start times, so `from` and `to` cannot choose among its rows.",
      "Read it whole, or profile again with timestamps."
    )
  }
}

# A stretch whose end is not known lasts as long as the window.
clip_intervals <- function(intervals, bounds) {
  start <- pmax(intervals$start, bounds$start)
  end <- pmin(intervals$end, bounds$end, na.rm = TRUE)
  end[!is.finite(end)] <- NA
  is_left <- !(start >= end) %in% TRUE
  list(start = start[is_left], end = end[is_left])
}

# Which rows a window keeps of one side table, by its schema. `bounds` has its `start` and `end`.
is_in_window <- function(table, name, operations, bounds) {
  schema <- schema_of(name)
  links <- Filter(function(link) is.numeric(table[[link]]), schema$links)
  if (schema$is_total || length(c(schema$time, links)) == 0) {
    return(rep(!schema$is_total, nrow(table)))
  }
  is_kept <- if (is.null(schema$time)) {
    is.na(table[[links[1]]])
  } else {
    end <- row_ends(table, name)
    is_open <- "end" %in% schema$time & is.na(end)
    table$start < bounds$end & (table$start >= bounds$start | end > bounds$start | is_open)
  }
  for (link in links) {
    is_kept <- is_kept | !is.na(match(table[[link]], operations[[link]], incomparables = NA))
  }
  if (!is.null(schema$lasts_within)) {
    is_kept[nearest_outside(table, schema$lasts_within, bounds)] <- TRUE
  }
  is_kept
}

# The rows just before and after the window, which tell what R was doing at its edges.
nearest_outside <- function(table, columns, bounds) {
  group <- rep_len(group_numbers(table[columns]), nrow(table))
  in_order <- order(table$start, method = "radix", na.last = NA)
  before <- in_order[table$start[in_order] < bounds$start]
  after <- in_order[table$start[in_order] >= bounds$end]
  c(before[!duplicated(group[before], fromLast = TRUE)], after[!duplicated(group[after])])
}

# The names of the tables that are cut by time, and by each link. A reader that drops rows early, to
# save memory, must keep at least those that cut_to_window() would.
window_rules <- function() {
  having <- function(field, column) names(Filter(function(one) column %in% one[[field]], schemas))
  list(by_time = having("time", "start"), by_correlation = having("links", "correlation"))
}
