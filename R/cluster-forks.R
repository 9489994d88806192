# The children that package parallel forks while a profiler runs: see src/r/live/forks.h.

follow_forks <- function(folder) {
  fork <- asNamespace("parallel")$mcfork
  .Call(rcuda_c_profiler_follow_forks, folder, fork, as.call(list(enter_fork)))
}

# Runs in a child, as mcfork() returns. A child leaves by _exit(), and may be killed as soon as it
# has sent its result. So in the frame that forked it, both functions are masked by ones that
# first finish its log.
enter_fork <- function() {
  forker <- parent.frame(2)
  parallel <- asNamespace("parallel")
  if (!identical(topenv(forker), parallel)) {
    return()
  }
  .Call(rcuda_c_profiler_begin_fork)
  profiler <- the$profiler
  forker$sendMaster <- function(what, ...) {
    force(what)
    finish_fork(profiler)
    parallel$sendMaster(what, ...)
  }
  forker$mcexit <- function(...) {
    finish_fork(profiler)
    parallel$mcexit(...)
  }
}

# Nothing here may keep the child's result from its parent.
finish_fork <- function(profiler) {
  status <- .Call(rcuda_c_profiler_end_fork)
  problems <- if (!is.null(status)) session_problems(status, profiler$max_operations)
  if (length(problems) > 0) {
    # The parent must not find half a file.
    path <- tempfile(paste0(Sys.getpid(), "-"), profiler$folder)
    tryCatch(condition = identity, {
      saveRDS(with_title(problems, fork_title(Sys.getpid())), path)
      file.rename(path, paste0(path, ".problems"))
    })
  }
}

fork_title <- function(pid) {
  sprintf("Forked child %s", pid)
}

# What the children have left in the profiler's folder, oldest first, named by pid.
fork_files <- function(profiler, extension) {
  paths <- list.files(profiler$folder, sprintf("^[0-9]+-.*[.]%s$", extension), full.names = TRUE)
  paths <- paths[order(as.numeric(gsub("^[0-9]+-|[^0-9]", "", basename(paths))))]
  structure(paths, names = sub("-.*", "", basename(paths)))
}

# Returns the children's logs, named by process, and notes their problems.
fork_logs <- function(profiler, finish) {
  if (!dir.exists(profiler$folder)) {
    return(character())
  }
  for (path in fork_files(profiler, "problems")) {
    note_problems(profiler, readRDS(path))
  }
  failed <- fork_files(profiler, "failed")
  for (pid in names(failed)) {
    reason <- why_unprofiled(rawToChar(read_bytes(failed[[pid]])))
    note_problem(profiler, "worker", paste(fork_title(pid), reason))
  }
  logs <- fork_files(profiler, "log")
  for (pid in if (finish) names(logs)[!vapply(logs, ends_in_stop, NA)]) {
    text <- paste(fork_title(pid), "was killed, or is still running.", kept_note)
    note_problem(profiler, "worker", text)
  }
  parent <- if (is.null(profiler$process)) "" else paste(" of", profiler$process)
  structure(logs, names = sprintf("fork %s%s", names(logs), parent))
}
