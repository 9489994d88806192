# Saves the log of a job that fails, as R deletes tempdir() when it exits.

most_kept_logs <- 10L

# If the top-level command that stops a profiler then fails, the script has had no chance to read
# the log. R runs the callback only after a command that succeeds.
note_stop_in_command <- function(profiler) {
  if (!interactive()) {
    if (is.null(the$just_stopped)) {
      addTaskCallback(forget_stop)
    }
    the$just_stopped <- profiler
  }
}

forget_stop <- function(...) {
  the$just_stopped <- NULL
  FALSE
}

# Whether R is exiting before the script could use the profile.
is_unused <- function(profiler) {
  is_just_stopped <- identical(the$just_stopped, profiler)
  if (profiler$has_failed) {
    is_just_stopped || !profiler$was_given
  } else {
    is_capturing() || (is_just_stopped && !profiler$is_over)
  }
}

finish_at_exit <- function() {
  profiler <- the$profiler
  is_wanted <- !interactive() &&
    !is.null(profiler) &&
    is.null(profiler$process) &&
    is_unused(profiler)
  finish_open_profiler()
  if (!is_wanted || !isTRUE(file.exists(profiler$path))) {
    return()
  }
  if (startsWith(profiler$path, paste0(normalizePath(tempdir()), "/"))) {
    writeLines(paste("R is exiting.", keep_log(profiler$path)), stderr())
  } else if (profiler$has_failed) {
    writeLines(paste("R is exiting.", where_log_is(profiler$path)), stderr())
  }
}

# Returns what to tell the user.
keep_log <- function(path) {
  folder <- file.path(tools::R_user_dir("RCUDA", "cache"), "logs")
  dir.create(folder, showWarnings = FALSE, recursive = TRUE, mode = "0700")
  kept <- tempfile(format(Sys.time(), "%Y%m%d-%H%M%S-"), folder, ".log")
  if (!suppressWarnings(file.copy(path, kept))) {
    unlink(kept)
    text <- "The profile's log could not be kept in %s. Give `file` to keep it."
    return(sprintf(text, quoted(folder)))
  }
  logs <- list.files(folder, "^[0-9]{8}-[0-9]{6}-[0-9a-f]+[.]log$", full.names = TRUE)
  unlink(logs[order(file.mtime(logs), decreasing = TRUE)][-seq_len(most_kept_logs)], expand = FALSE)
  paste(where_log_is(kept), sprintf("That folder keeps the last %d.", most_kept_logs))
}

where_log_is <- function(path) {
  sprintf("The profile's log is in %s, for readCUDAProfile().", quoted(path))
}
