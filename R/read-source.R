# A log's bytes, a chunk at a time.

read_limits <- list(
  # Real logs shrink 10 to 100 times.
  expansion = 300,
  freely_expanded_bytes = 2^28,
  preamble_bytes = 2^28,
  # Of lines before a log that have a header's words, which are slow to rule out.
  searched_bytes = 2^25,
  reencoded_bytes = 2^29,
  # These three are the C core's too.
  line_bytes = 2^20,
  columns = 4096,
  runs = 2^16,
  section_lines = 5e6,
  counter_cells = 1e8,
  # Not refusals: how much text before a log is kept, how many runs are read before the rest are
  # counted, how much of a trace is read at once, and how many calls before a window are kept.
  kept_preamble_bytes = 2^24,
  uncounted_runs = 50,
  piece_lines = 2e4,
  earlier_calls = 2^16
)

# `connection` is open. `file` names it in messages, and need not be a path.
new_source <- function(connection, file) {
  source <- new.env(parent = emptyenv())
  source$connection <- connection
  source$file <- file
  source$stored_bytes <- if (utils::file_test("-f", file)) file.size(file) else 0
  source$bytes_read <- 0
  source$unread <- list()
  source$skipped_lines <- 0
  source$n_damaged <- 0
  source$rounded <- list()
  source
}

# Has no bytes at the end.
next_chunk <- function(source) {
  if (length(source$unread) > 0) {
    chunk <- source$unread[[1]]
    source$unread[[1]] <- NULL
    return(chunk)
  }
  if (!is.null(source$spool)) {
    return(as_io_error(readBin(source$spool, "raw", 2^20)))
  }
  # A small first chunk tells most logs' format at little cost.
  size <- if (source$bytes_read == 0) 2^14 else 2^20
  chunk <- as_io_error(
    if (isTRUE(source$is_text)) {
      lines_as_bytes(source$connection)
    } else {
      stream_bytes(source, size)
    }
  )
  source$bytes_read <- source$bytes_read + length(chunk)
  check_expansion(source)
  show_progress(source)
  chunk
}

# Result 10 is xz's for input that ends too soon. What came before is good.
stream_bytes <- function(source, size) {
  withCallingHandlers(readBin(source$connection, "raw", size), warning = function(warning) {
    if (grepl("^lzma.* 10$", conditionMessage(warning))) {
      source$is_packing_cut <- TRUE
      invokeRestart("muffleWarning")
    }
  })
}

# A connection in text mode gives only lines. It warns of a last one with no end, and of each that
# it cut short at a NUL. Those get a NUL back, so that they are damage as they are in a file.
lines_as_bytes <- function(connection) {
  is_unended <- FALSE
  with_nul <- integer()
  lines <- withCallingHandlers(readLines(connection, 1e4), warning = function(warning) {
    line <- line_with_nul(conditionMessage(warning))
    if (is.na(line)) {
      is_unended <<- TRUE
    } else {
      with_nul[length(with_nul) + 1] <<- line
    }
    invokeRestart("muffleWarning")
  })
  lines[with_nul] <- paste0(lines[with_nul], " ")
  bytes <- charToRaw(paste0(lines, "\n", collapse = "", recycle0 = TRUE))
  if (length(with_nul) > 0) {
    bytes[which(bytes == charToRaw("\n"))[with_nul] - 1] <- as.raw(0)
  }
  if (is_unended) bytes[-length(bytes)] else bytes
}

# The line that a warning of readLines() says has a NUL, or NA. The warning has no class, may be
# translated, and has either format by R's version.
line_with_nul <- function(message) {
  line <- gsub("[^0-9]", "", message, useBytes = TRUE)
  forms <- paste("line", c("%d", "%lld"), "appears to contain an embedded nul")
  if (message %in% sub("%(ll)?d", line, gettext(forms, domain = "R"))) as.integer(line) else NA
}

# Shows `look` each chunk that is left. They wait on disk to be read, until close_spool().
look_ahead <- function(source, look) {
  spool <- as_io_error(file("", "w+b"))
  on.exit(close(spool))
  while (length(bytes <- next_chunk(source)) > 0) {
    look(bytes)
    as_io_error(writeBin(bytes, spool))
  }
  on.exit()
  source$spool <- spool
}

close_spool <- function(source) {
  if (!is.null(source$spool)) {
    close(source$spool)
  }
  source$spool <- NULL
}

copy_source <- function(source, path) {
  copy <- as_io_error(file(path, "wb"))
  on.exit(close(copy))
  while (length(bytes <- next_chunk(source)) > 0) {
    as_io_error(writeBin(bytes, copy))
  }
}

# Compressed bytes that came through a connection. R decompresses only files.
read_compressed <- function(source, window) {
  if (source$is_path || isTRUE(source$is_unpacked)) {
    stop_rcuda("parse", "It is compressed twice.", "Decompress it once, and read the result.")
  }
  path <- tempfile()
  on.exit(unlink(path))
  copy_source(source, path)
  source$connection <- gzfile(path, "rb")
  on.exit(close(source$connection), add = TRUE, after = FALSE)
  list2env(list(is_unpacked = TRUE, stored_bytes = file.size(path), bytes_read = 0), source)
  detect_format(source)$read(source, window)
}

show_progress <- function(source) {
  if (!is.null(source$progress)) {
    cli::cli_progress_update(set = source$bytes_read, id = source$progress)
  }
}

# The whole text is converted at once, as a chunk may end inside a character.
reencode <- function(source, encoding) {
  chunks <- list()
  while (length(chunk <- next_chunk(source)) > 0) {
    chunks[[length(chunks) + 1]] <- chunk
    if (source$bytes_read > read_limits$reencoded_bytes) {
      stop_rcuda(
        "limit",
        sprintf(
          "It is over %d MiB, too large to convert in memory.",
          read_limits$reencoded_bytes / 2^20
        ),
        "Convert it to UTF-8 with the iconv command, and read the result."
      )
    }
  }
  text <- iconv(list(as.raw(unlist(chunks))), encoding, "UTF-8", sub = "byte", toRaw = TRUE)[[1]]
  starts <- seq(0, by = 2^20, length.out = ceiling(length(text) / 2^20))
  source$unread <- lapply(starts, function(start) {
    text[seq(start + 1, min(start + 2^20, length(text)))]
  })
}

check_expansion <- function(source) {
  most <- max(read_limits$freely_expanded_bytes, read_limits$expansion * source$stored_bytes)
  if (source$stored_bytes > 0 && source$bytes_read > most) {
    stop_rcuda(
      "limit",
      sprintf("It expands to over %d times its size, as no real log does.", read_limits$expansion),
      "If you trust it, decompress it and read the result."
    )
  }
}

# R and RSQLite report some trouble, such as damaged compression, by warning. `cause` is a format
# for their message.
as_rcuda_error <- function(expr, kind, cause, cure) {
  result <- tryCatch(expr, error = identity, warning = identity)
  if (inherits(result, "condition")) {
    stop_rcuda(kind, sprintf(cause, conditionMessage(result)), cure)
  }
  result
}

as_io_error <- function(expr) {
  cure <- "Check that it is a whole file, or a connection that can be read."
  as_rcuda_error(expr, "io", "R reports: %s.", cure)
}
