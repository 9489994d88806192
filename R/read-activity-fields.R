# SQL for the fields of CUPTI's records, as nvprof and Nsight Systems name them.

copy_kinds <- c("HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP")

activity_table <- function(kind) {
  paste0("CUPTI_ACTIVITY_KIND_", kind)
}

# CUPTI leaves both times 0 when it could not take them.
untimed_field <- c(is_untimed = "(t.start IS 0 AND t.\"end\" IS 0)")

operation_fields <- c(
  untimed_field,
  device = "deviceId",
  context = "contextId",
  streamid = "streamId"
)

kernel_fields <- c(
  kind = "'kernel'",
  gridsizeX = "gridX",
  gridsizeY = "gridY",
  gridsizeZ = "gridZ",
  threadblocksizeX = "blockX",
  threadblocksizeY = "blockY",
  threadblocksizeZ = "blockZ",
  regperthread = "registersPerThread",
  stasmemperblock = "staticSharedMemory",
  dynsmemperblock = "dynamicSharedMemory"
)

# The two tools number kinds of memory from different values.
copy_fields <- function(pageable) {
  plain <- sprintf("[CUDA memcpy %s]", copy_kinds)
  unified <- sprintf("[CUDA Unified Memory memcpy %s]", copy_kinds[c(1, 2, 8)])
  method <- labels_by_code("copyKind", c(plain, unified), 1L)
  memory <- function(code) labels_by_code(code, c("pageable", "pinned"), pageable)
  c(
    kind = "'memcpy'",
    method = sprintf("COALESCE(%s, '[CUDA memcpy]')", method),
    memtransfersize = "bytes",
    from = memory("srcKind"),
    to = memory("dstKind")
  )
}

memset_fields <- c(kind = "'memset'", method = "'[CUDA memset]'", memtransfersize = "bytes")

# Nsight Systems' name for each property comes first, and then nvprof's.
device_fields <- c(
  computeCapability = "{computeMajor|computeCapabilityMajor} || '.' || {computeMinor|computeCapabilityMinor}",
  totalGlobalMem = "{totalMemory|globalMemorySize}",
  multiProcessorCount = "{smCount|numMultiprocessors}",
  warpSize = "{threadsPerWarp|numThreadsPerWarp}",
  maxThreadsPerBlock = "maxThreadsPerBlock",
  maxThreadsPerMultiProcessor = "{maxWarpsPerSm|maxWarpsPerMultiprocessor} * {threadsPerWarp|numThreadsPerWarp}",
  maxBlocksPerMultiProcessor = "{maxBlocksPerSm|maxBlocksPerMultiprocessor}",
  regsPerBlock = "maxRegistersPerBlock",
  regsPerMultiprocessor = "{maxRegistersPerSm|maxRegistersPerMultiprocessor}",
  sharedMemPerBlock = "{maxShmemPerBlock|maxSharedMemoryPerBlock}",
  sharedMemPerBlockOptin = "maxShmemPerBlockOptin",
  sharedMemPerMultiprocessor = "{maxShmemPerSm|maxSharedMemoryPerMultiprocessor}",
  l2CacheSize = "l2CacheSize",
  clockRate = "COALESCE({clockRate} / 1000, {coreClockRate})"
)
