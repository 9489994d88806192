# The SQLite file that nvprof -o and Visual Profiler write. It holds one process.

read_nvprof_database <- function(database, window) {
  warn_of_unnamed_counters(database)
  # Times are nanoseconds since 1970, more than a double holds, so they stay text or in SQL.
  origin <- nvprof_origin(database)
  since <- function(time) sprintf("IIF(%1$s > 0, %1$s - %2$s, NULL)", time, origin)
  first_call <- nvprof_first_call(database)
  times <- c(pid = sprintf("%.0f", first_call$pid), t0 = since("t.start"), t1 = since("t.\"end\""))
  times[times == "NA"] <- "NULL"
  calls <- function(kind, is_runtime) {
    fields <- c(
      tid = "threadId & 4294967295",
      correlation = "correlationId",
      result = "returnValue",
      code = "cbid"
    )
    select_from(database, nvprof_records(kind), c(times, fields, is_runtime = is_runtime))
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

nvprof_records <- function(kind) {
  paste0("CUPTI_ACTIVITY_KIND_", kind)
}

nvprof_string <- function(id) {
  sprintf("(SELECT value FROM StringTable WHERE StringTable._id_ = %s)", id)
}

nvprof_origin <- function(database) {
  kinds <- c(
    "RUNTIME",
    "DRIVER",
    "KERNEL",
    "CONCURRENT_KERNEL",
    "MEMCPY",
    "MEMCPY2",
    "MEMSET",
    "UNIFIED_MEMORY_COUNTER"
  )
  firsts <- lapply(nvprof_records(kinds), function(table) {
    if ("start" %in% columns_of(database, table)) {
      select_from(
        database,
        table,
        c(first = "MIN(start)"),
        "WHERE typeof(start) = 'integer' AND start > 0"
      )
    }
  })
  markers <- select_from(
    database,
    nvprof_records("MARKER"),
    c(first = "MIN(timestamp)"),
    "WHERE timestamp > 0"
  )
  sql <- union_of(c(firsts, list(markers))) %||% "SELECT 0 AS first"
  query(database, sprintf("SELECT printf('%%d', MIN(first)) AS origin FROM (%s)", sql))$origin
}

nvprof_first_call <- function(database) {
  fields <- c(pid = "processId", tid = "threadId & 4294967295", start = "start")
  sql <- union_of(lapply(
    nvprof_records(c("RUNTIME", "DRIVER")),
    select_from,
    database = database,
    fields = fields
  ))
  first <- if (!is.null(sql)) query(database, paste(sql, "ORDER BY start LIMIT 1"))
  lapply(c(pid = "pid", tid = "tid"), function(name) {
    as_typed_column(c(first[[name]], NA)[1], name, "double")
  })
}

nvprof_operations_sql <- function(database, times) {
  records <- function(kind, fields) {
    table <- nvprof_records(kind)
    runtime <- column_or_null(database, table, "runtimeCorrelationId")
    common <- c(
      device = "deviceId",
      context = "contextId",
      streamid = "streamId",
      correlation = sprintf("COALESCE(NULLIF(%s, 0), correlationId)", runtime)
    )
    select_from(database, table, c(times, untimed_field, common, fields))
  }
  migrations <- if ("srcId" %in% columns_of(database, nvprof_records("UNIFIED_MEMORY_COUNTER"))) {
    fields <- c(
      kind = "'memcpy'",
      method = "'[Unified Memory Memcpy ' || CASE counterKind WHEN 1 THEN 'HtoD]' WHEN 2 THEN 'DtoH]' ELSE 'DtoD]' END",
      memtransfersize = "value",
      device = "IIF(counterKind = 1, dstId, srcId)"
    )
    select_from(
      database,
      nvprof_records("UNIFIED_MEMORY_COUNTER"),
      c(times, untimed_field, fields),
      "WHERE counterKind IN (1, 2, 8)"
    )
  }
  union_of(c(
    lapply(
      c("CONCURRENT_KERNEL", "KERNEL", "CDP_KERNEL"),
      records,
      c(kernel_fields, method = nvprof_string("t.name"))
    ),
    lapply(c("MEMCPY", "MEMCPY2"), records, copy_fields(pageable = 1L)),
    list(records("MEMSET", memset_fields), migrations)
  ))
}

# The file has only CUPTI's number for each function.
with_call_names <- function(api) {
  known <- utils::read.csv(system.file("extdata", "cupti-calls.csv", package = "RCUDA"))
  names <- ifelse(
    api$is_runtime == 1,
    known$runtime[match(api$code, known$code)],
    known$driver[match(api$code, known$code)]
  )
  is_unknown <- names %in% c(NA, "")
  names[is_unknown] <- sprintf(
    "%s call %.0f",
    c("driver", "runtime")[api$is_runtime + 1],
    api$code
  )[is_unknown]
  with_columns(api[setdiff(names(api), c("code", "is_runtime"))], list(name = as.character(names)))
}

# A range is two markers, flagged 2 and 4. Its thread is the second of its object's little-endian words.
nvprof_ranges_sql <- function(database, pid, since) {
  table <- nvprof_records("MARKER")
  digit <- function(at) sprintf("(instr('123456789ABCDEF', substr(hex(t.objectId), %d, 1)))", at)
  thread <- paste(digit(9:16), "*", sprintf("%.0f", 16^c(1, 0, 3, 2, 5, 4, 7, 6)), collapse = " + ")
  fields <- c(
    pid = pid,
    tid = thread,
    t0 = since("t.timestamp"),
    t1 = since("closing.timestamp"),
    name = nvprof_string("t.name")
  )
  rest <- sprintf(
    "JOIN %s AS closing ON closing.id = t.id WHERE t.flags & 2 AND closing.flags & 4",
    table
  )
  union_of(list(select_from(database, table, fields, rest)))
}

nvprof_devices <- function(database) {
  field <- function(name) column_or_null(database, nvprof_records("DEVICE"), name)
  fields <- c(
    device = field("id"),
    name = nvprof_string(field("name")),
    computeCapability = paste(
      field("computeCapabilityMajor"),
      "|| '.' ||",
      field("computeCapabilityMinor")
    ),
    totalGlobalMem = field("globalMemorySize"),
    multiProcessorCount = field("numMultiprocessors"),
    warpSize = field("numThreadsPerWarp"),
    maxThreadsPerBlock = field("maxThreadsPerBlock"),
    maxThreadsPerMultiProcessor = paste(
      field("maxWarpsPerMultiprocessor"),
      "*",
      field("numThreadsPerWarp")
    ),
    maxBlocksPerMultiProcessor = field("maxBlocksPerMultiprocessor"),
    regsPerBlock = field("maxRegistersPerBlock"),
    regsPerMultiprocessor = field("maxRegistersPerMultiprocessor"),
    sharedMemPerBlock = field("maxSharedMemoryPerBlock"),
    sharedMemPerMultiprocessor = field("maxSharedMemoryPerMultiprocessor"),
    l2CacheSize = field("l2CacheSize"),
    clockRate = field("coreClockRate")
  )
  sql <- union_of(list(select_from(database, nvprof_records("DEVICE"), fields)))
  if (!is.null(sql)) query(database, sql)
}

warn_of_unnamed_counters <- function(database) {
  tables <- intersect(
    nvprof_records(c("EVENT", "EVENT_INSTANCE", "METRIC", "METRIC_INSTANCE")),
    database$tables
  )
  has_rows <- vapply(
    tables,
    function(table) nrow(query(database, sprintf("SELECT 1 FROM %s LIMIT 1", table))) > 0,
    NA
  )
  file <- database$source$file
  if (any(has_rows)) {
    warn_rcuda(
      "unsupported",
      sprintf(
        "The events and metrics in %s are left out: only nvprof knows their names.",
        quoted(file)
      ),
      sprintf(
        "To get them, read the result of: nvprof -i %s --print-gpu-trace --csv --log-file counters.csv",
        shell_path(file)
      ),
      file = file
    )
  }
}
