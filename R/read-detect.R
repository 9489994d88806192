# Tells a file's format from its content, quickly also where there is much other text or no log.

# Returns one of log_formats(). The chunks that it looked at are put back, but for those long before
# the log, of which only the number of lines is kept.
detect_format <- function(source) {
  first_chunk <- chunk <- next_chunk(source)
  formats <- log_formats()
  format <- Find(function(format) starts_with_bytes(first_chunk, format$magic), formats)
  formats <- Filter(function(format) !is.null(format$begins), formats)
  chunks <- list(chunk)
  overlap <- raw()
  n_bytes <- n_searched <- 0
  while (is.null(format)) {
    if (length(chunk) == 0) {
      refuse_unknown(first_chunk, source$stored_bytes)
    }
    bytes <- c(overlap, chunk)
    candidates <- lines_with_words(bytes, formats)
    format <- first_format_in(bytes, candidates, formats)
    if (!is.null(format)) {
      break
    }
    n_bytes <- n_bytes + length(chunk)
    n_searched <- n_searched + sum(lengths(candidates))
    if (n_bytes > read_limits$preamble_bytes || n_searched > read_limits$searched_bytes) {
      cause <- sprintf("Its first %d MiB hold no profiler's log.", floor(n_bytes / 2^20))
      stop_rcuda("limit", cause, "If one follows, cut away what comes before it.")
    }
    if (sum(lengths(chunks)) > read_limits$kept_preamble_bytes) {
      source$skipped_lines <- source$skipped_lines + .Call(rcuda_c_count_lines, chunks[[1]])
      chunks[[1]] <- NULL
    }
    overlap <- utils::tail(chunk, 2^12)
    chunks[[length(chunks) + 1]] <- chunk <- next_chunk(source)
  }
  source$unread <- c(chunks, source$unread)
  format
}

# `candidates` has the lines that may begin each format. All the bytes are searched only if one does.
first_format_in <- function(bytes, candidates, formats) {
  find <- function(format, text) find_bytes(format$begins, text)
  tried <- lengths(candidates) > 0
  if (any(as.integer(Map(find, formats[tried], lapply(candidates[tried], uncoloured))) > 0)) {
    at <- vapply(formats, find, 1L, uncoloured(bytes))
    if (any(at > 0)) formats[at > 0][[which.min(at[at > 0])]]
  }
}
