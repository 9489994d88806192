# Tells a file's format from its content, quickly also where there is much other text or no log.

# Returns one of log_formats(). The chunks that it looked at are put back, but for those long before
# the log, of which only the number of lines is kept.
detect_format <- function(source) {
  first_chunk <- next_chunk(source)
  format <- Find(function(format) starts_with_bytes(first_chunk, format$magic), log_formats())
  formats <- Filter(function(format) !is.null(format$signature), log_formats())
  chunks <- list(first_chunk)
  seen <- list(
    n_bytes = 0,
    n_searched = 0,
    unbroken_bytes = 0,
    has_long_line = FALSE,
    has_nul = FALSE
  )
  while (is.null(format)) {
    chunk <- chunks[[length(chunks)]]
    if (length(chunk) == 0) {
      refuse_unknown(seen, first_chunk, source$stored_bytes)
    }
    bytes <- c(seen$tail, chunk)
    candidates <- lines_with_words(bytes, formats)
    may_begin <- vapply(seq_along(formats), FUN.VALUE = NA, function(i) {
      length(candidates[[i]]) > 0 &&
        find_bytes(formats[[i]]$signature, uncoloured(candidates[[i]])) > 0
    })
    if (any(may_begin)) {
      text <- uncoloured(bytes)
      at <- vapply(formats, function(format) find_bytes(format$signature, text), 1L)
      format <- if (any(at > 0)) formats[at > 0][[which.min(at[at > 0])]]
    }
    if (is.null(format)) {
      seen <- with_chunk_seen(seen, chunk, sum(lengths(candidates)))
      chunks <- c(without_early_chunk(chunks, source), list(next_chunk(source)))
    }
  }
  source$unread <- c(chunks, source$unread)
  format
}

without_early_chunk <- function(chunks, source) {
  if (sum(lengths(chunks)) <= read_limits$kept_preamble_bytes) {
    return(chunks)
  }
  source$skipped_lines <- source$skipped_lines + .Call(rcuda_c_line_breaks, chunks[[1]])$n_lines
  chunks[-1]
}

# For each format, the lines that have all the words of one of its `words`. The search for those is
# a hundred times as fast as that for a signature.
lines_with_words <- function(bytes, formats) {
  sets <- lapply(formats, `[[`, "words")
  lines <- .Call(rcuda_c_lines_with_words, bytes, strsplit(unlist(sets), " ", fixed = TRUE))
  lapply(rows_by_group(rep(seq_along(sets), lengths(sets))), function(own) unlist(lines[own]))
}

uncoloured <- function(bytes) {
  gsub("\\x1b\\[[\\d;]*m", "", searchable(bytes), perl = TRUE, useBytes = TRUE)
}

starts_with_bytes <- function(bytes, magic) {
  magic <- if (is.character(magic)) charToRaw(magic) else magic
  length(magic) > 0 && identical(utils::head(bytes, length(magic)), magic)
}

# Text in which each line's start is plain to see, at the bytes' own positions.
searchable <- function(bytes) {
  breaks <- lapply(as.raw(c(0, 13)), grepRaw, bytes, fixed = TRUE, all = TRUE)
  text <- rawToChar(replace(bytes, unlist(breaks), charToRaw("\n")))
  text <- gsub("\ufeff", "   ", text, fixed = TRUE, useBytes = TRUE)
  gsub("\u00a0", "  ", text, fixed = TRUE, useBytes = TRUE)
}

# Where the earliest match of any pattern is, or -1.
find_bytes <- function(patterns, text) {
  at <- vapply(paste0("(?mi)", patterns), regexpr, 1L, text, perl = TRUE, useBytes = TRUE)
  if (any(at > 0)) min(at[at > 0]) else -1L
}

with_chunk_seen <- function(seen, chunk, n_searched) {
  breaks <- .Call(rcuda_c_line_breaks, chunk)
  first_line_bytes <- seen$unbroken_bytes + breaks$first_bytes
  seen <- list(
    n_bytes = seen$n_bytes + length(chunk),
    n_searched = seen$n_searched + n_searched,
    unbroken_bytes = if (breaks$first_bytes < length(chunk)) {
      breaks$last_bytes
    } else {
      first_line_bytes
    },
    has_long_line = seen$has_long_line || first_line_bytes > read_limits$line_bytes,
    has_nul = seen$has_nul || breaks$has_nul,
    tail = utils::tail(chunk, 2^12)
  )
  if (seen$n_bytes > read_limits$preamble_bytes || seen$n_searched > read_limits$searched_bytes) {
    stop_rcuda(
      "limit",
      sprintf("Its first %d MiB hold no profiler's log.", floor(seen$n_bytes / 2^20)),
      "If one follows, cut away what comes before it."
    )
  }
  seen
}
