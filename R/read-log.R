# The command-line profiler's logs, ours among them, which the C core parses.

# With a window, the core holds `margin` rows of each table on either side of it: see src/log/window.h.
read_log <- function(source, window, margin = 2^16) {
  bounds <- if (is_window(window)) as.double(c(window[c("from", "to")], margin))
  tables <- vapply(window_rules()[c("by_time", "by_correlation")], paste, "", collapse = " ")
  parser <- .Call(rcuda_c_parser_new, bounds, tables)
  on.exit(.Call(rcuda_c_parser_free, parser))
  feed_parser(parser, source)
  log <- .Call(rcuda_c_parser_finish, parser)
  note_damage(source, log$damaged$count, log$damaged$line, log$damaged$detail)
  if (log$cut_line > 0) {
    note_cut(source, log$cut_line)
  }
  note_rounding(source, log$rounded$count, log$rounded$line, log$rounded$detail)
  runs <- lapply(log$runs, function(parsed) {
    run <- parsed[c("digest", "is_cut", "n_operations")]
    run$operations <- new_table(parsed$operations)
    run$tables <- lapply(parsed$tables, new_table)
    run$header <- as.character(parsed$header$line)
    run$source <- if (parsed$is_ours) "RCUDA" else "command-line profiler"
    if (parsed$is_data_frame) {
      runs_of_saved_table(run)
    } else {
      list(if (parsed$is_ours) run else complete_old_run(run))
    }
  })
  unlist(runs, recursive = FALSE)
}

feed_parser <- function(parser, source) {
  bytes <- next_chunk(source)
  path <- plain_path(source, bytes)
  while (length(bytes) > 0) {
    .Call(rcuda_c_parser_feed, parser, bytes)
    bytes <- if (is.null(path) || length(source$unread) > 0) next_chunk(source)
  }
  offset <- 0
  while (!is.null(path) && source$bytes_read > offset) {
    offset <- source$bytes_read
    source$bytes_read <- .Call(rcuda_c_parser_feed_file, parser, path, offset)
    show_progress(source)
  }
}

# The path of a file that is neither compressed nor re-encoded. The core reads that faster by itself.
plain_path <- function(source, first_chunk) {
  if (isTRUE(source$is_path) && source$stored_bytes > source$bytes_read) {
    path <- summary(source$connection)$description
    stored <- file(path, "rb", raw = TRUE)
    on.exit(close(stored))
    if (identical(readBin(stored, "raw", length(first_chunk)), first_chunk)) path
  }
}
