# Saves the log of a job that fails, as R deletes tempdir() when it exits.

most_kept_logs <- 10L

# The log matters at exit unless R gets past the top-level command in which the profile was cut short.
keep_if_r_exits <- function(profiler) {
  if (!interactive() && is.null(the$cut_short)) {
    addTaskCallback(function(...) {
      the$cut_short <- NULL
      FALSE
    })
  }
  the$cut_short <- if (!interactive()) profiler
}

finish_at_exit <- function() {
  is_left_running <- !interactive() && is_capturing() && is.null(the$profiler$process)
  unread <- if (is_left_running) the$profiler else the$cut_short
  finish_open_profiler()
  for (path in Filter(file.exists, unread$path)) {
    is_temporary <- startsWith(path, paste0(normalizePath(tempdir()), "/"))
    if (is_temporary || !is_left_running) {
      writeLines(
        paste("R is exiting.", if (is_temporary) keep_log(path) else where_log_is(path)),
        stderr()
      )
    }
  }
}

# Returns what to tell the user.
keep_log <- function(path) {
  folder <- file.path(tools::R_user_dir("RCUDA", "cache"), "logs")
  dir.create(folder, showWarnings = FALSE, recursive = TRUE, mode = "0700")
  kept <- tempfile(format(Sys.time(), "%Y%m%d-%H%M%S-"), folder, ".log")
  if (!suppressWarnings(file.copy(path, kept))) {
    unlink(kept)
    return(sprintf(
      "The profile's log could not be kept in %s. Give `file` to keep it.",
      quoted(folder)
    ))
  }
  logs <- list.files(folder, "^[0-9]{8}-[0-9]{6}-[0-9a-f]+[.]log$", full.names = TRUE)
  unlink(logs[order(file.mtime(logs), decreasing = TRUE)][-seq_len(most_kept_logs)], expand = FALSE)
  paste(where_log_is(kept), sprintf("That folder keeps the last %d.", most_kept_logs))
}

where_log_is <- function(path) {
  sprintf("The profile's log is in %s, for readCUDAProfile().", quoted(path))
}
