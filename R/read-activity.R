# Reads runs from CUPTI's records as nvprof, Nsight Systems and torch.profiler keep them.

# `activity` has the `source`, its `facts`, its `devices` (perhaps with each one's `process`), and SQL for
# its `operations`, `api` and `ranges`. Each of those gives `pid`, `t0` and `t1` in nanoseconds since
# the origin, and the profile's columns, with `tid` for a thread. An operation that `is_untimed` has 0
# for both of its times. `begin` and `end` are in microseconds, where the tool says when it captured.
read_activity <- function(database, activity, window) {
  lapply(found_in_activity(database, activity, window), foreign_run)
}

found_in_activity <- function(database, activity, window) {
  activity <- with_processes(database, activity)
  note_broken_records(database, activity)
  records <- ask_for_records(database, activity, window)
  records$devices <- devices_by_process(activity$devices, activity$pids)
  lapply(seq_along(activity$pids), function(i) {
    found <- found_in_process(lapply(records, `[[`, i), activity, activity$pids[i])
    found$facts$process <- process_label(i, length(activity$pids))
    found
  })
}

# Adds the `pids`, and SQL for a record's `process`.
with_processes <- function(database, activity) {
  pids <- processes_in(database, c(activity$operations, activity$api) %||% activity$ranges)
  activity$process <- "pid"
  # Records that name no process belong to the only one that others name.
  if (anyNA(pids)) {
    named <- setdiff(c(pids, processes_in(database, activity$ranges)), NA)
    if (length(named) == 1 && is.numeric(named)) {
      pids <- named
      activity$process <- sprintf("COALESCE(pid, %.0f)", named)
    }
  }
  if (length(pids) > read_limits$runs) {
    stop_rcuda(
      "limit",
      sprintf("It has over %s processes.", format_count(read_limits$runs)),
      "Profile fewer."
    )
  }
  activity$pids <- if (length(pids) > 0) pids else NA
  activity
}

processes_in <- function(database, records) {
  if (length(records) > 0) {
    each <- sprintf("SELECT DISTINCT pid FROM (%s)", records)
    query(database, paste(paste(each, collapse = " UNION "), "ORDER BY 1"))$pid
  }
}

# Lists of frames, with one for each process. Every query serves all processes in one pass.
ask_for_records <- function(database, activity, window) {
  ask <- function(what, columns, condition = "1", is_whole = whole_record(what), rest = "") {
    if (!is.null(activity[[what]])) {
      sql <- "SELECT %s, %s AS process FROM (%s) AS records WHERE %s AND (%s) AND ?1 < ?2 %s"
      sql <- sprintf(sql, columns, activity$process, activity[[what]], is_whole, condition, rest)
      query(database, sql, window[["from"]], window[["to"]])
    }
  }
  # The bounds are compared as `start` will be.
  early <- "t0 / 1e3 < ?1"
  inside <- "t0 / 1e3 >= ?1 AND t0 / 1e3 < ?2"
  extent_of <- function(what, columns) {
    totals <- "COUNT(*) AS n, TOTAL(t1 - t0) AS total, MAX(t1) AS last, MIN(IIF(t1 = 0, NULL, t0)) AS first"
    has_several <- length(activity$pids) > 1
    extent <- ask(
      what,
      paste0(totals, ", ", columns),
      rest = if (has_several) "GROUP BY process" else ""
    )
    if (has_several || is.null(extent)) extent else replace(extent, "process", activity$pids)
  }

  # This subquery must not mention the outer row, or SQLite would run it again for each.
  launches_inside <- if (!is.null(activity$operations)) {
    sprintf(
      "OR (%1$s AND (IFNULL(%2$s, -1) << 32) + correlation IN
        (SELECT (IFNULL(%2$s, -1) << 32) + correlation FROM (%3$s) WHERE %4$s))",
      early,
      activity$process,
      activity$operations,
      inside
    )
  }
  api <- as_timed_rows(ask("api", "records.*", paste(inside, launches_inside)), "cputime")
  first_ns <- max(-2^62, 1e3 * min(window[["from"]], api$start))
  records <- list(
    extent = extent_of(
      "operations",
      sprintf(
        "TOTAL(%1$s) AS n_early, MAX(IIF(%1$s, t1, 0)) AS busy, group_concat(DISTINCT device) AS devices",
        early
      )
    ),
    call_extent = extent_of("api", "group_concat(DISTINCT tid) AS threads"),
    operations = as_timed_rows(ask("operations", "records.*", inside), "gputime"),
    untimed = if (!is_window(window)) {
      as_timed_rows(ask("operations", "records.*", is_whole = untimed_record), "gputime")
    },
    api = api,
    ranges = as_timed_rows(
      ask("ranges", "records.*", sprintf("t0 / 1e3 < ?2 AND t1 >= %.0f", first_ns)),
      "end"
    ),
    range_threads = ask("ranges", "DISTINCT tid")
  )
  lapply(records, split_by_process, activity$pids)
}

split_by_process <- function(rows, pids) {
  if (!is.null(rows)) {
    groups <- rows_by_group(match(rows$process, pids), length(pids))
    lapply(groups, take_rows, frame = rows[names(rows) != "process"])
  }
}

# A process's own rows come first, as each numbers the GPUs in its own way.
devices_by_process <- function(devices, pids) {
  if (!is.null(devices)) {
    devices <- with_columns(devices, list(process = NA))
    anyones <- take_rows(devices[names(devices) != "process"], !duplicated(devices$device))
    lapply(split_by_process(devices, pids), function(own) stack_frames(list(own, anyones)))
  }
}

# What foreign_run() takes, from one process's part of ask_for_records().
found_in_process <- function(records, activity, pid) {
  extent <- records$extent
  call_extent <- records$call_extent
  listed <- function(text) as.double(unlist(strsplit(as.character(text), ",", fixed = TRUE)))
  operations <- records$operations
  if (NROW(records$untimed) > 0) {
    records$untimed[c("start", "gputime")] <- NA_real_
    operations <- stack_frames(list(operations, records$untimed))
  }
  if (!is.null(operations)) {
    operations$id <- as.integer(sum(extent$n_early)) + seq_len(nrow(operations))
  }
  threads <- as.double(sort(unique(c(listed(call_extent$threads), records$range_threads$tid))))
  threads <- union(activity$main_thread %||% pid, threads)
  with_threads <- function(rows) {
    with_columns(rows[names(rows) != "tid"], list(thread = match(rows$tid, threads) - 1L))
  }
  totals <- function(extent) {
    if (!is.null(extent)) c(sum(extent$n), sum(extent$total), extent$last[1])
  }
  list(
    source = activity$source,
    digest = sprintf("%.0f", as.double(c(pid, totals(extent), totals(call_extent)))),
    facts = c(list(pid = as.integer(pid)), activity$facts),
    operations = operations,
    api = if (!is.null(records$api)) with_threads(activity$name_calls(records$api)),
    ranges = if (NROW(records$ranges) > 0) nest_ranges(with_threads(records$ranges)),
    devices = as_devices(records$devices, c(listed(extent$devices), records$untimed$device)),
    units = activity$units,
    begin = activity$begin %||% (c(extent$first, call_extent$first) / 1e3),
    end = c(activity$end, extent$last / 1e3, call_extent$last / 1e3),
    busy_until = extent$busy / 1e3
  )
}

untimed_record <- "is_untimed AND method IS NOT NULL"

whole_record <- function(what) {
  is_timed <- "typeof(t0) = 'integer' AND typeof(t1) = 'integer' AND t1 >= t0"
  if (what == "operations") {
    paste(is_timed, "AND NOT is_untimed AND method IS NOT NULL")
  } else {
    is_timed
  }
}

note_broken_records <- function(database, activity) {
  for (what in c("operations", "api")) {
    if (!is.null(activity[[what]])) {
      is_kept <- paste(
        c(whole_record(what), if (what == "operations") untimed_record),
        collapse = " OR "
      )
      sql <- sprintf("SELECT COUNT(*) AS n FROM (%s) WHERE NOT (%s)", activity[[what]], is_kept)
      note_damage(
        database$source,
        query(database, sql)$n,
        NA,
        "a record's name, its start, and an end that is not before it"
      )
    }
  }
}

# Sorts by start, and gives each column its usual type, which SQLite does not keep where all values are NULL.
as_timed_rows <- function(rows, time) {
  if (is.null(rows)) {
    return(NULL)
  }
  rows <- take_rows(rows, order(rows$t0, rows$t1, method = "radix"))
  rows <- with_columns(
    rows,
    c(axis_columns(rows[["grid"]], "gridsize"), axis_columns(rows[["block"]], "threadblocksize"))
  )
  rows$start <- rows$t0 / 1e3
  rows[[time]] <- if (time == "end") rows$t1 / 1e3 else (as.double(rows$t1) - rows$t0) / 1e3
  rows[c("pid", "t0", "t1", "is_untimed", "grid", "block")] <- NULL
  types <- c(known_column_types(), name = "text", from = "text", to = "text", result = "integer")
  for (name in names(rows)) {
    rows[[name]] <- as_typed_column(rows[[name]], name, c(types[names(types) == name], "double")[1])
  }
  rows
}

as_typed_column <- function(values, name, type) {
  if (type == "text") {
    return(as.character(values))
  }
  if (!is.numeric(values) && !all(is.na(values))) {
    stop_rcuda(
      "parse",
      sprintf("Its values for %s are not numbers.", quoted(name)),
      "Use the file as it was written."
    )
  }
  values <- as.double(values)
  # CUPTI writes the largest number for a stream or context that it does not know.
  if (type == "integer") {
    as.integer(replace(values, abs(values) > .Machine$integer.max, NA))
  } else {
    values
  }
}

# Those of `devices` that were `used`, with the types that getDeviceProperties() gives.
as_devices <- function(devices, used) {
  if (NROW(devices) == 0) {
    return(NULL)
  }
  devices <- take_rows(devices, devices$device %in% used & !duplicated(devices$device))
  devices <- take_rows(devices, order(devices$device))
  types <- ifelse(
    grepl("Mem|Size$", names(devices)) & names(devices) != "warpSize",
    "double",
    "integer"
  )
  types[names(devices) %in% c("name", "uuid", "computeCapability")] <- "text"
  new_frame(Map(as_typed_column, devices, names(devices), types), nrow(devices))
}
