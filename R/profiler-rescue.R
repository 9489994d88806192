# What a stop saves of a log that was deleted.

# A log that the user has deleted since the last stop, with nothing captured since, stays deleted.
rescue_log <- function(profiler) {
  if (!isTRUE(profiler$is_running)) {
    return()
  }
  profiler$is_running <- FALSE
  # A worker's log is the caller's to delete.
  if (is.null(profiler$process)) {
    restore_deleted_log(profiler)
  }
}

# The capture thread goes on writing to the deleted file, so each later stop copies it again.
restore_deleted_log <- function(profiler) {
  path <- profiler$path
  if (file.exists(path) && !isTRUE(profiler$was_deleted)) {
    return()
  }
  descriptors <- list.files("/proc/self/fd", full.names = TRUE)
  held <- descriptors[Sys.readlink(descriptors) %in% paste(profiler$real_path, "(deleted)")]
  if (length(held) > 0) {
    profiler$was_deleted <- TRUE
    is_restored <- suppressWarnings({
      dir.create(dirname(path), mode = "0700", recursive = TRUE)
      file.copy(held[1], path, overwrite = TRUE, copy.mode = FALSE)
    })
    problem <- list(
      "io",
      sprintf("%s was deleted during capture.", quoted(path)),
      if (is_restored) "It has been written again, whole." else "It could not be written again."
    )
    profiler$relayed <- c(profiler$relayed, list(problem))
  }
}
