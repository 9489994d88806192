# The SQLite file that nvprof -o and Visual Profiler write. It holds one process.

read_nvprof_database <- function(database, window) {
  warn_of_unnamed_counters(database)
  # Times are nanoseconds since 1970, more than a double holds, so they stay text or in SQL.
  origin <- nvprof_origin(database)
  since <- function(time) sprintf("IIF(%1$s > 0, %1$s - %2$s, NULL)", time, origin)
  first_call <- nvprof_first_call(database)
  times <- c(pid = sprintf("%.0f", first_call$pid), t0 = since("t.start"), t1 = since("t.\"end\""))
  times[times == "NA"] <- "NULL"
  call <- c(
    tid = nvprof_thread,
    correlation = "correlationId",
    result = "returnValue",
    code = "cbid"
  )
  calls <- function(kind, is_runtime) {
    select_from(database, activity_table(kind), c(times, call, is_runtime = is_runtime))
  }
  activity <- list(
    source = "nvprof",
    facts = if (origin != "0") list(origin = as.double(origin) / 1e9),
    operations = nvprof_operations_sql(database, times),
    api = union_of(list(calls("RUNTIME", "1"), calls("DRIVER", "0"))),
    name_calls = with_call_names,
    main_thread = first_call$tid,
    ranges = nvprof_ranges_sql(database, times[["pid"]], since),
    devices = nvprof_devices(database),
    begin = 0
  )
  read_activity(database, activity, window)
}

nvprof_thread <- "threadId & 4294967295"

nvprof_string <- function(id) {
  sprintf("(SELECT value FROM StringTable WHERE StringTable._id_ = %s)", id)
}

nvprof_origin <- function(database) {
  operations <- c("KERNEL", "CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET")
  kinds <- c("RUNTIME", "DRIVER", operations, "UNIFIED_MEMORY_COUNTER")
  first <- function(kind, time) {
    timed <- sprintf("WHERE typeof({%1$s}) = 'integer' AND {%1$s} > 0", time)
    select_from(database, activity_table(kind), c(first = sprintf("MIN({%s})", time)), timed)
  }
  firsts <- c(lapply(kinds, first, "start"), list(first("MARKER", "timestamp")))
  sql <- union_of(firsts) %||% "SELECT 0 AS first"
  query(database, sprintf("SELECT printf('%%d', MIN(first)) AS origin FROM (%s)", sql))$origin
}

nvprof_first_call <- function(database) {
  fields <- c(pid = "processId", tid = nvprof_thread, start = "start")
  calls <- lapply(activity_table(c("RUNTIME", "DRIVER")), select_from, database = database, fields)
  first <- query(database, sprintf("%s ORDER BY start LIMIT 1", union_of(calls)))
  lapply(c(pid = "pid", tid = "tid"), function(name) {
    as_typed_column(c(first[[name]], NA)[1], name, "double")
  })
}

nvprof_operations_sql <- function(database, times) {
  correlation <- c(correlation = "COALESCE(NULLIF({runtimeCorrelationId}, 0), correlationId)")
  records <- function(kind, fields) {
    select_from(database, activity_table(kind), c(times, operation_fields, correlation, fields))
  }
  table <- activity_table("UNIFIED_MEMORY_COUNTER")
  migrations <- if ("srcId" %in% columns_of(database, table)) {
    fields <- c(
      kind = "'memcpy'",
      method = "'[Unified Memory Memcpy ' || CASE counterKind WHEN 1 THEN 'HtoD]' WHEN 2 THEN 'DtoH]' ELSE 'DtoD]' END",
      memtransfersize = "value",
      device = "IIF(counterKind = 1, dstId, srcId)"
    )
    select_from(database, table, c(times, untimed_field, fields), "WHERE counterKind IN (1, 2, 8)")
  }
  kernel <- c(kernel_fields, method = nvprof_string("t.name"))
  union_of(c(
    lapply(c("CONCURRENT_KERNEL", "KERNEL", "CDP_KERNEL"), records, kernel),
    lapply(c("MEMCPY", "MEMCPY2"), records, copy_fields(pageable = 1L)),
    list(records("MEMSET", memset_fields), migrations)
  ))
}

# The file has only CUPTI's number for each function.
with_call_names <- function(api) {
  known <- utils::read.csv(system.file("extdata", "cupti-calls.csv", package = "RCUDA"))
  at <- match(api$code, known$code)
  names <- ifelse(api$is_runtime == 1, known$runtime[at], known$driver[at])
  numbered <- sprintf("%s call %.0f", c("driver", "runtime")[api$is_runtime + 1], api$code)
  names <- ifelse(names %in% c(NA, ""), numbered, names)
  with_columns(api[setdiff(names(api), c("code", "is_runtime"))], list(name = as.character(names)))
}

# A range is two markers, flagged 2 and 4. Its thread is the second of its object's little-endian words.
nvprof_ranges_sql <- function(database, pid, since) {
  table <- activity_table("MARKER")
  digit <- function(at) sprintf("(instr('123456789ABCDEF', substr(hex(t.objectId), %d, 1)))", at)
  thread <- paste(digit(9:16), "*", sprintf("%.0f", 16^c(1, 0, 3, 2, 5, 4, 7, 6)), collapse = " + ")
  fields <- c(
    pid = pid,
    tid = thread,
    t0 = since("t.timestamp"),
    t1 = since("closing.timestamp"),
    name = nvprof_string("t.name")
  )
  rest <- "AS closing ON closing.id = t.id WHERE t.flags & 2 AND closing.flags & 4"
  select_sql(database, table, fields, paste("JOIN", table, rest))
}

nvprof_devices <- function(database) {
  fields <- c(device = "id", name = nvprof_string("{name}"), device_fields)
  fields <- fields[names(fields) != "sharedMemPerBlockOptin"]
  query(database, select_sql(database, activity_table("DEVICE"), fields))
}

warn_of_unnamed_counters <- function(database) {
  has_rows <- function(kind) {
    NROW(query(database, select_sql(database, activity_table(kind), c(one = "1"), "LIMIT 1"))) > 0
  }
  if (any(vapply(c("EVENT", "EVENT_INSTANCE", "METRIC", "METRIC_INSTANCE"), has_rows, NA))) {
    file <- database$source$file
    cause <- "The events and metrics in %s are left out: only nvprof knows their names."
    cure <- "To get them, read the result of: nvprof -i %s --print-gpu-trace --csv --log-file counters.csv"
    warn_rcuda(
      "unsupported",
      sprintf(cause, quoted(file)),
      sprintf(cure, shell_path(file)),
      file = file
    )
  }
}
