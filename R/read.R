#' Read a profiler's log
#'
#' Reads a log written by RCUDA or by CUDA's old command-line profiler (log versions 1.x and 2.0,
#' Visual Profiler's spellings included), as CSV or as key-value pairs. The format is told from the
#' content. It needs no GPU.
#'
#' Logs joined end to end are one profile with several runs. A damaged row is left out, with one
#' warning of class `rcuda_parse`. A log that was cut short gives its whole rows, with a warning of
#' class `rcuda_truncated`.
#'
#' In an old profiler's log, `start` comes from `gpustarttimestamp`, else from `timestamp`, and is
#' otherwise `NA`.
#'
#' @param file A file's name or a connection. The file may be compressed with gzip, bzip2 or xz.
#' @return A [CUDAProfileInfo].
#' @export
#' @examples
#' info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
#' info
readCUDAProfile <- function(file) {
  if (inherits(file, "connection")) {
    connection <- file
    file <- summary(connection)$description
  } else {
    check_path(file)
    check_readable(file)
    connection <- gzfile(normalizePath(file))
  }
  if (!isOpen(connection)) {
    on.exit(close(connection))
    as_io_error(file, open(connection, "rb"))
  }
  log <- parse_log(connection, file)
  profile <- with_file_context(file, merge_parts(name_runs_apart(lapply(log$runs, as_run))))
  warn_of_losses(log, profile, file)
  profile
}

# R reports a connection's trouble, such as damaged compression, by warning.
as_io_error <- function(file, expr) {
  fail <- function(condition) {
    cause <- sprintf("Cannot read %s: %s.", quoted(file), conditionMessage(condition))
    stop_rcuda(
      "io",
      cause,
      "Check that it is a whole file, and that a connection is in binary mode.",
      file = file
    )
  }
  result <- tryCatch(expr, error = identity, warning = identity)
  if (inherits(result, "condition")) fail(result) else result
}

parse_log <- function(connection, file, chunk_bytes = 2^20) {
  parser <- .Call(rcuda_c_parser_new)
  on.exit(.Call(rcuda_c_parser_free, parser))
  repeat {
    bytes <- as_io_error(file, readBin(connection, "raw", chunk_bytes))
    if (length(bytes) == 0) {
      break
    }
    with_file_context(file, .Call(rcuda_c_parser_feed, parser, bytes))
  }
  with_file_context(file, .Call(rcuda_c_parser_finish, parser))
}

# Called from C too. A byte that is not UTF-8 is shown as <e9>.
as_valid_utf8 <- function(text) {
  iconv(text, "UTF-8", "UTF-8", sub = "byte")
}

warn_of_losses <- function(log, profile, file) {
  if (log$n_damaged > 0) {
    warn_rcuda(
      "parse",
      sprintf("Left out %s of %s.", count_of(log$n_damaged, "damaged row"), quoted(file)),
      sprintf("The first is on line %.0f: expected %s.", log$damaged_line, log$expected),
      file = file,
      line = log$damaged_line,
      count = log$n_damaged
    )
  }
  if (log$cut_line > 0) {
    warn_rcuda(
      "truncated",
      sprintf(
        "%s is cut short at line %.0f. The whole rows before that were read.",
        quoted(file),
        log$cut_line
      ),
      "Its program was killed or is still capturing, or the file was copied in part.",
      file = file,
      line = log$cut_line
    )
  }
  lost <- lost_records(side_tables(profile)$events)
  if (length(lost) > 0) warn_rcuda("dropped", lost, file = file)
}
