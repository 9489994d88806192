# Nsight Systems' SQLite export. Its tables of the process's environment and output are never read.

read_nsys_database <- function(database, window) {
  warn_of_whole_graphs(database)
  origin <- if ("utcEpochNs" %in% columns_of(database, "TARGET_INFO_SESSION_START_TIME")) {
    query(database, "SELECT utcEpochNs / 1e9 AS origin FROM TARGET_INFO_SESSION_START_TIME")$origin[
      1
    ]
  }
  activity <- list(
    source = "Nsight Systems",
    facts = if (is.numeric(origin)) list(origin = origin),
    operations = nsys_operations_sql(database),
    api = union_of(list(select_from(
      database,
      "CUPTI_ACTIVITY_KIND_RUNTIME",
      c(
        nsys_host_fields,
        name = nsys_string("nameId"),
        correlation = "correlationId",
        result = "returnValue"
      )
    ))),
    name_calls = identity,
    ranges = nsys_ranges_sql(database),
    devices = nsys_devices(database)
  )
  read_activity(database, activity, window)
}

# A global id holds the process in 24 bits, above the thread's 24.
nsys_host_fields <- c(
  pid = "(globalTid >> 24) & 16777215",
  tid = "globalTid & 16777215",
  t0 = "t.start",
  t1 = "t.\"end\""
)

nsys_string <- function(id) {
  sprintf("(SELECT value FROM StringIds WHERE StringIds.id = %s)", id)
}

nsys_operations_sql <- function(database) {
  records <- function(kind, fields) {
    table <- paste0("CUPTI_ACTIVITY_KIND_", kind)
    common <- c(
      pid = sprintf("(%s >> 24) & 16777215", column_or_null(database, table, "globalPid")),
      nsys_host_fields[c("t0", "t1")],
      untimed_field,
      device = "deviceId",
      context = "contextId",
      streamid = "streamId",
      correlation = "correlationId"
    )
    select_from(database, table, c(common, fields))
  }
  name <- column_or_null(
    database,
    "CUPTI_ACTIVITY_KIND_KERNEL",
    "demangledName",
    "shortName",
    "mangledName"
  )
  # By default nsys has one record for a graph's launch, and none for its kernels.
  graph <- column_or_null(database, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", "graphId")
  whole_graph <- sprintf("'[CUDA graph ' || %s || ']'", graph)
  union_of(list(
    records("KERNEL", c(kernel_fields, method = nsys_string(name))),
    records("MEMCPY", copy_fields(pageable = 0L)),
    records("MEMSET", memset_fields),
    if (graph != "NULL") records("GRAPH_TRACE", c(kind = "'kernel'", method = whole_graph))
  ))
}

# Types 59 and 60 are ranges, and 70 and 71 their extended forms. An open one lasts to the end.
nsys_ranges_sql <- function(database) {
  name <- sprintf(
    "COALESCE(text, %s, '')",
    nsys_string(column_or_null(database, "NVTX_EVENTS", "textId"))
  )
  tables <- intersect(
    c("NVTX_EVENTS", paste0("CUPTI_ACTIVITY_KIND_", c("RUNTIME", "KERNEL"))),
    database$tables
  )
  ends <- sprintf("COALESCE((SELECT MAX(\"end\") FROM %s), 0)", tables)
  fields <- c(nsys_host_fields, name = name)
  fields[["t1"]] <- sprintf("COALESCE(t.\"end\", MAX(t.start, %s))", toString(ends))
  union_of(list(select_from(
    database,
    "NVTX_EVENTS",
    fields,
    "WHERE eventType IN (59, 60, 70, 71)"
  )))
}

# Records have CUDA's ordinal, which is not the id that nsys gives a GPU.
nsys_devices <- function(database) {
  field <- function(name) column_or_null(database, "TARGET_INFO_GPU", name)
  is_mapped <- all(c("gpuId", "cudaId", "pid") %in% columns_of(database, "TARGET_INFO_CUDA_DEVICE"))
  id <- column_or_null(database, "TARGET_INFO_GPU", "id", "deviceId")
  fields <- c(
    device = if (is_mapped) "cuda.cudaId" else sprintf("COALESCE(%s, %s)", field("cuDevice"), id),
    process = if (is_mapped) "cuda.pid" else "NULL",
    name = field("name"),
    uuid = paste("'GPU-' ||", field("uuid")),
    computeCapability = paste(field("computeMajor"), "|| '.' ||", field("computeMinor")),
    totalGlobalMem = field("totalMemory"),
    multiProcessorCount = field("smCount"),
    warpSize = field("threadsPerWarp"),
    maxThreadsPerBlock = field("maxThreadsPerBlock"),
    maxThreadsPerMultiProcessor = paste(field("maxWarpsPerSm"), "*", field("threadsPerWarp")),
    maxBlocksPerMultiProcessor = field("maxBlocksPerSm"),
    regsPerBlock = field("maxRegistersPerBlock"),
    regsPerMultiprocessor = field("maxRegistersPerSm"),
    sharedMemPerBlock = field("maxShmemPerBlock"),
    sharedMemPerBlockOptin = field("maxShmemPerBlockOptin"),
    sharedMemPerMultiprocessor = field("maxShmemPerSm"),
    l2CacheSize = field("l2CacheSize"),
    clockRate = paste(field("clockRate"), "/ 1000")
  )
  # A GPU that was hidden from CUDA claims ordinal 0 too, and has no SMs.
  rest <- if (is_mapped) {
    sprintf("JOIN TARGET_INFO_CUDA_DEVICE AS cuda ON cuda.gpuId = %s", id)
  } else {
    sprintf("ORDER BY %s = 0, %s", field("smCount"), id)
  }
  sql <- union_of(list(select_from(database, "TARGET_INFO_GPU", fields, rest)))
  if (!is.null(sql)) query(database, sql)
}

warn_of_whole_graphs <- function(database) {
  table <- "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
  n_graphs <- if (table %in% database$tables) {
    query(database, paste("SELECT COUNT(*) AS n FROM", table))$n
  } else {
    0
  }
  if (n_graphs > 0) {
    warn_rcuda(
      "unsupported",
      sprintf(
        "%s has %s without their kernels, so each is one operation.",
        quoted(database$source$file),
        count_of(n_graphs, "CUDA graph launch", "CUDA graph launches")
      ),
      "Profile again with nsys profile --cuda-graph-trace=node.",
      file = database$source$file
    )
  }
}
