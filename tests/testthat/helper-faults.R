# The disk takes nothing until `code` has ended.
profile_to_stalled_disk <- function(code) {
  files <- replicate(4, tempfile())
  system2("mkfifo", files[1:2])
  stall <- 'exec 3<"$1"; cat "$2"; cat <&3 >"$3"; mv "$3" "$4"'
  system2("sh", shQuote(c("-c", stall, "sh", files)), wait = FALSE)
  cudaProfiler(files[1], config = file_with("apitrace"))
  force(code)
  close(file(files[2], "w", raw = TRUE))
  cudaStopProfiler(finish = TRUE)
  while (!file.exists(files[4])) {
    Sys.sleep(0.01)
  }
  readCUDAProfile(files[4])
}

# Resident memory also counts what R and malloc have freed but kept, which varies by several MiB.
return_free_memory <- function() {
  if (!is.loaded("trim_heap")) {
    code <- c("#include <malloc.h>", "void trim_heap(void) { malloc_trim(0); }")
    dyn.load(c_library("trim.so", file_with(code, ".c")))
  }
  replicate(2, gc()) # R frees its empty pages at every other collection
  .C("trim_heap")
}

held_by_process <- function() {
  return_free_memory()
  resident <- grep("VmRSS", readLines("/proc/self/status"), value = TRUE)
  c(
    threads = length(list.files("/proc/self/task")),
    descriptors = length(list.files("/proc/self/fd")),
    timers = if (file.exists("/proc/self/timers")) length(readLines("/proc/self/timers")) else 0,
    mib = as.numeric(gsub("\\D", "", resident)) / 1024
  )
}
