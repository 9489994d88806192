# Prints how long readCUDAProfile() takes to refuse large files, and its peak memory.
# With RCUDA, RSQLite and callr installed:  Rscript bench/refuse.R

# Repeats `lines` up to `mib` MiB, after `opening`.
write_repeated <- function(lines, mib, opening = character(), open = file) {
  path <- tempfile()
  connection <- open(path, "wb")
  on.exit(close(connection))
  writeLines(opening, connection)
  piece <- rep(lines, max(1, 2^20 / sum(nchar(lines) + 1)))
  piece <- charToRaw(paste0(piece, "\n", collapse = ""))
  for (i in seq_len(ceiling(mib * 2^20 / length(piece)))) {
    writeBin(piece, connection)
  }
  path
}

prose <- unlist(lapply(file.path(R.home("share"), "licenses", c("GPL-2", "LGPL-3")), readLines))
training <- sprintf("Epoch %d/1000 - 3s - loss: 0.%d - time: 12 ms/step", 1:1000, 9999:9000)
header_words <- "total time: the start, duration and name of a kernel, its context, stream and calls"
nvprof_run <- c(
  "==41== Profiling application: ./heat",
  "==41== Profiling result:",
  "            Type  Time(%)      Time     Calls       Avg       Min       Max  Name",
  " GPU activities:  100.00%  3.0000ms        10  300.00us  290.00us  320.00us  step(float*)"
)
blank_after <- function(opening) function() write_repeated("", 400, opening, gzfile)

writers <- list(
  "30 MB of prose" = function() write_repeated(prose, 30e6 / 2^20),
  "256 MiB of prose" = function() write_repeated(prose, 256),
  "256 MiB of a training loop's output" = function() write_repeated(training, 256),
  "256 MiB of lines full of headers' words" = function() write_repeated(header_words, 256),
  "400 MiB of gzipped blank lines" = blank_after(character()),
  "  after a command-line profiler's header" = blank_after("method,gputime"),
  "  after nvprof's" = blank_after(nvprof_run),
  "  after a trace's opening" = blank_after('{"schemaVersion": 1, "traceEvents": ['),
  "70,000 nvprof runs" = function() write_repeated(character(), 0, rep(nvprof_run, 70000))
)

# Runs in a new process, whose peak is then its own.
refuse <- function(path) {
  resident_mib <- function(field) {
    as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
  }
  loadNamespace("RCUDA")
  before <- resident_mib("VmRSS")
  time <- system.time(outcome <- tryCatch(RCUDA::readCUDAProfile(path), error = identity))
  sprintf(
    "%5.1f s %5.0f MiB  %s",
    time[["elapsed"]],
    resident_mib("VmHWM") - before,
    class(outcome)[1]
  )
}

for (name in names(writers)) {
  path <- writers[[name]]()
  cat(sprintf("%-42s %s\n", name, callr::r(refuse, list(path), timeout = 120)))
  unlink(path)
}
