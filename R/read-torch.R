# torch.profiler's Chrome trace. SQLite parses its events one by one into a temporary database, so
# that the file need not fit in memory.

# Most of a trace is these, which need no parsing to be passed over.
torch_host_categories <- c(
  "cpu_op",
  "python_function",
  "cpu_instant_event",
  "ac2g",
  "fwdbwd",
  "Operator",
  "async"
)

torch_keys <- "\"(?:traceEvents|(?:device|compute)Properties)\"\\s*:|\"ph\"\\s*:\\s*\"\\w\""

# A program's own JSON is mostly a short line with none of a trace's keys.
json_opening <- sprintf(
  "^[ \t]*\\K(?:\\[\\s*\\{|\\{[ \t]*(?:\n\\s*\"|(?=\")(?=.{1000}|.*(?:%s|[,[{:][ \t]*$))))",
  torch_keys
)

read_torch <- function(source, window) {
  need_sqlite("a JSON trace")
  runs <- list()
  source$n_lines <- 0
  while (skip_to_json(source)) {
    runs <- c(runs, read_torch_document(source, window))
  }
  if (length(runs) == 0) {
    stop_rcuda(
      "parse",
      "It looks like a Chrome trace, but it is not a profiler log: it has no events of torch.profiler's.",
      "Give the file as export_chrome_trace() or writeCUDAProfile() wrote it."
    )
  }
  runs
}

# Passes over text up to a line that opens an object, or an array of them.
skip_to_json <- function(source) {
  bytes <- raw()
  while (length(more <- next_chunk(source)) > 0) {
    bytes <- c(bytes, more)
    text <- searchable(bytes)
    at <- find_bytes(json_opening, text)
    # An opening may span chunks.
    skipped <- seq_len(if (at > 0) at - 1 else max(0, length(bytes) - 2^12))
    other_at <- find_bytes(c(old_log_mark, nvprof_message, "^==PROF==|Time ?\\(%\\)"), text)
    if (other_at > 0 && (at < 0 || other_at < at)) {
      note_other_log(source, source$n_lines + sum(bytes[seq_len(other_at)] == charToRaw("\n")) + 1)
    }
    source$n_lines <- source$n_lines + sum(bytes[skipped] == charToRaw("\n"))
    bytes <- bytes[seq(length(skipped) + 1, length(bytes))]
    if (at > 0) {
      source$unread <- c(list(bytes), source$unread)
      return(TRUE)
    }
  }
  FALSE
}

read_torch_document <- function(source, window) {
  connection <- RSQLite::dbConnect(RSQLite::SQLite(), "", bigint = "numeric")
  on.exit(RSQLite::dbDisconnect(connection))
  database <- list(connection = connection, source = source)
  execute(database, "PRAGMA cache_size = -65536")
  execute(database, sprintf("CREATE TABLE events (%s)", toString(names(torch_event_fields()))))
  first_line <- source$n_lines + 1
  document <- load_torch_events(database)
  outline <- document$outline
  if (any(matches(chrome_log_mark, outline))) {
    note_other_log(source, first_line)
    return(list())
  }
  counts <- query(database, "SELECT COUNT(kind) AS known, COUNT(*) AS parsed FROM events")
  is_trace <- counts$known > 0 ||
    document$has_unwanted ||
    is.null(outline) ||
    (counts$parsed == 0 && grepl("\"traceEvents\"", outline, fixed = TRUE))
  if (!is_trace) {
    return(list())
  }
  leave_out_bad_events(database)
  activity <- torch_activity(database, outline)
  found <- found_in_activity(database, activity, window)[[1]]
  found$has_host_events <- document$has_unwanted
  counted <- torch_counted_kernels(database)
  runs <- if (is.null(counted)) {
    list(found)
  } else {
    # Counters beside a trace make a run of their own, as they do in nvprof's text.
    has_trace <- nrow(found$operations) > 0
    counted$devices <- as_devices(activity$devices, counted$operations$device)
    counted$digest <- c(found$digest, digest_of(counted$operations))
    c(
      if (has_trace) list(found),
      list(c(counted, found[c("source", "facts", if (!has_trace) "api")]))
    )
  }
  runs <- lapply(runs, foreign_run)
  runs[[1]]$is_cut <- is.null(outline)
  runs
}

execute <- function(database, sql, ...) {
  as_io_error(RSQLite::dbExecute(database$connection, sql, params = if (...length() > 0) list(...)))
}

load_torch_events <- function(database) {
  insertion <- sprintf(
    "INSERT INTO events SELECT %s WHERE json_valid(?1)",
    toString(torch_event_fields())
  )
  execute(database, "BEGIN")
  document <- scan_json(database$source, torch_host_categories, function(events, lines) {
    insert_events(database, insertion, events, lines)
  })
  execute(database, "COMMIT")
  document
}

# Calls `take(elements, lines)` on the elements of one document's outermost arrays, but for those of
# the `unwanted` categories. Returns whether it `has_unwanted` ones, and its `outline`: the document
# without the elements, or NULL if it was cut.
scan_json <- function(source, unwanted, take) {
  scanner <- .Call(rcuda_c_json_new)
  has_unwanted <- FALSE
  while (length(bytes <- next_chunk(source)) > 0) {
    found <- .Call(rcuda_c_json_feed, scanner, bytes, unwanted)
    has_unwanted <- has_unwanted || found$n_unwanted > 0
    take(found$text, source$n_lines + found$line + 1)
    if (!is.null(found$outline)) {
      source$unread <- c(if (found$left > 0) list(utils::tail(bytes, found$left)), source$unread)
      break
    }
  }
  source$n_lines <- source$n_lines + found$n_lines
  if (is.null(found$outline)) {
    note_cut(source, source$n_lines + 1)
  }
  list(outline = found$outline, has_unwanted = has_unwanted)
}

insert_events <- function(database, insertion, events, lines) {
  is_invalid <- function(events) {
    !query(database, "SELECT json_valid(?) AS valid", events)$valid %in% 1
  }
  if (execute(database, insertion, events, lines) == length(events)) {
    return()
  }
  again <- which(is_invalid(events))
  # An instant copy's bandwidth is written as inf, which is not JSON.
  mended <- gsub("\": -?(?:inf|nan)(?=\\s*[,}])", "\": null", events[again], perl = TRUE)
  execute(database, insertion, mended, lines[again])
  damaged <- lines[again][is_invalid(mended)]
  note_damage(database$source, length(damaged), damaged[1], "an event in valid JSON")
}
