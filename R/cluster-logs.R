# Joins other processes' logs to the profiler's own. They are an appendix, which each stop writes and
# each start takes back, as the capture thread goes on from where its own part ended.

piece_bytes <- 2^24
kept_note <- "What it had logged is kept."

gather_logs <- function(profiler, finish) {
  workers <- Filter(function(worker) any(file.exists(as.character(worker$copy))), profiler$workers)
  copies <- vapply(workers, `[[`, "", "copy")
  names(copies) <- vapply(workers, `[[`, "", "process")
  logs <- c(copies, collect_forks(profiler, finish))
  if (profiler$has_log && (length(logs) > 0 || !is.null(profiler$workers))) {
    take_back_appendix(profiler)
    profiler$own_bytes <- file.size(profiler$path)
    fail <- function(problem) {
      cause <- sprintf(
        "The logs of other processes could not be added to %s.",
        quoted(profiler$path)
      )
      profiler$relayed <- c(profiler$relayed, list(list("io", cause, conditionMessage(problem))))
    }
    tryCatch(
      append_logs(profiler$path, logs, is.null(profiler$process)),
      warning = fail,
      error = fail
    )
  }
  if (finish) {
    profiler$workers <- NULL
    unlink(profiler$folder, recursive = TRUE)
  }
}

take_back_appendix <- function(profiler) {
  if (!is.null(profiler$own_bytes)) {
    truncate_file(profiler$path, profiler$own_bytes)
    profiler$own_bytes <- NULL
  }
}

truncate_file <- function(path, size) {
  if (isTRUE(file.size(path) > size)) {
    connection <- file(path, "r+b")
    on.exit(close(connection))
    seek(connection, size, rw = "write")
    truncate(connection)
  }
}

# `logs` are named by process. A worker's own run is named when the caller appends it.
append_logs <- function(path, logs, is_caller) {
  # A run that does not end in a stop was cut, so the stop is repeated after the name.
  ending <- if (is_caller) c(paste0(process_header, "caller"), last_stop(path))
  connection <- file(path, "ab")
  on.exit(close(connection))
  writeLines(as.character(ending), connection)
  Map(append_log, logs, names(logs), list(connection))
}

# A process that was killed may have written half a line.
append_log <- function(path, process, connection) {
  tail <- read_tail(path)
  size <- tail$offset + max(0, which(tail$bytes == charToRaw("\n")))
  if (size == 0) {
    return()
  }
  versions <- readLines(path, 2)
  writeLines(c(versions, paste0(process_header, process)), connection)
  offset <- sum(nchar(versions, "bytes") + 1)
  while (offset < size) {
    writeBin(read_stretch(path, offset, min(piece_bytes, size - offset)), connection)
    offset <- offset + piece_bytes
  }
}

read_stretch <- function(path, offset, size) {
  connection <- file(path, "rb", raw = TRUE)
  on.exit(close(connection))
  seek(connection, offset)
  readBin(connection, "raw", size)
}

read_tail <- function(path, size = 2^16) {
  offset <- max(0, file.size(path) - size)
  list(offset = offset, bytes = read_stretch(path, offset, size))
}

# The log's last line if that is a stop, or else nothing.
last_stop <- function(path) {
  ending <- rawToChar(read_tail(path, 100)$bytes)
  regmatches(
    ending,
    regexpr("#>events,stop,[0-9.e+-]+,(?=\n$)", ending, perl = TRUE, useBytes = TRUE)
  )
}

ends_in_stop <- function(path) {
  length(last_stop(path)) > 0
}

# The run of a caller that cannot capture.
write_empty_run <- function(path, format) {
  host <- utils::URLencode(Sys.info()[["nodename"]], reserved = TRUE)
  origin_us <- sprintf("%.0f", as.numeric(Sys.time()) * 1e6) # with no decimal mark to follow the locale
  run <- paste(host, Sys.getpid(), origin_us, sep = "-")
  lines <- c(
    "# CUDA_PROFILE_LOG_VERSION 2.0",
    "# RCUDA_LOG_VERSION 1",
    if (format == cudaCSV) "# CUDA_PROFILE_CSV 1",
    "# RCUDA_TABLE runs,run:text,host:text,pid:integer,source:text,origin:double",
    "# RCUDA_TABLE events,event:text,time:double,count:double",
    "# RCUDA_COLUMNS method:text,gputime:double,kind:text,start:double,device:integer,context:integer,id:integer",
    "method,gputime,kind,start,device,context,id",
    paste("#>runs", run, host, Sys.getpid(), "RCUDA", paste0(origin_us, "e-6"), sep = ","),
    "#>events,stop,0,"
  )
  writeLines(lines, path)
}

# A process whose records are missing, in whole or in part, is named in one warning at the next stop.
note_absence <- function(profiler, sentences) {
  profiler$absences <- union(profiler$absences, sentences)
}

warn_of_absences <- function(profiler) {
  unsaid <- setdiff(profiler$absences, profiler$warned)
  profiler$warned <- c(profiler$warned, unsaid)
  if (length(unsaid) > 0) {
    warn_rcuda("worker", c("The profile lacks records of some processes.", unsaid))
  }
}

# `problems` are another process's own warnings, as report_problems() gives them.
relay_problems <- function(profiler, title, problems) {
  named <- lapply(problems, function(problem) {
    replace(problem, 2, paste0(title, ": ", problem[[2]]))
  })
  profiler$relayed <- c(profiler$relayed, named)
}
