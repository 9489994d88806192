# SQL for the fields of CUPTI's records, as nvprof and Nsight Systems name them.

copy_kinds <- c("HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP")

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
  names <- c(
    paste("[CUDA memcpy", copy_kinds),
    paste("[CUDA Unified Memory memcpy", copy_kinds[c(1, 2, 8)])
  )
  memory <- function(code) labels_by_code(code, c("pageable", "pinned"), pageable)
  c(
    kind = "'memcpy'",
    method = sprintf(
      "COALESCE(%s, '[CUDA memcpy]')",
      labels_by_code("copyKind", paste0(names, "]"), 1L)
    ),
    memtransfersize = "bytes",
    from = memory("srcKind"),
    to = memory("dstKind")
  )
}

# CUPTI leaves both times 0 when it could not take them.
untimed_field <- c(is_untimed = "(t.start IS 0 AND t.\"end\" IS 0)")

memset_fields <- c(kind = "'memset'", method = "'[CUDA memset]'", memtransfersize = "bytes")
