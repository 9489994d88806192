# Chrome's Trace Event Format, for Perfetto. Beside the events it holds the profile's own log, line
# by line, which viewers pass over and read_chrome() reads.

json_batch_rows <- 5000

write_chrome <- function(x, file) {
  runs <- as_log_runs(x)
  x <- shown_profile(x)
  trace <- trace_layout(x)
  n_untimed <- sum(!is.finite(x$start))
  if (n_untimed > 0 && nrow(trace$slices) == 0) {
    stop_rcuda(
      "argument",
      "This profile has no start times, so it cannot be laid out as a trace.",
      "Use format = \"rprof\" or \"csv\", or profile again with timestamps."
    )
  }
  replace_text_file(file, "chrome", function(put) {
    put(sprintf("{\"%s\":[", chrome_log_key))
    put_log_lines(json_array_filler(put), runs)
    put("],\"traceEvents\":[")
    put_trace_events(json_array_filler(put), x, trace)
    put("]}")
  })
  if (n_untimed > 0) {
    warn_rcuda(
      "unsupported",
      sprintf("The trace does not draw %s with no start time.", count_of(n_untimed, "operation")),
      "readCUDAProfile() still reads every operation back.",
      count = n_untimed
    )
  }
}

# Returns a function that adds a frame's rows to an open array, as an object on each line.
# `more(rows)` gives further columns, which need then be held for only those rows.
json_array_filler <- function(put) {
  is_first <- TRUE
  function(frame, more = function(rows) list()) {
    for (batch in seq_len(ceiling(nrow(frame) / json_batch_rows))) {
      rows <- seq((batch - 1) * json_batch_rows + 1, min(batch * json_batch_rows, nrow(frame)))
      put(c(if (!is_first) ",", .Call(rcuda_c_json_rows, c(take_rows(frame, rows), more(rows)))))
      is_first <<- FALSE
    }
  }
}

put_log_lines <- function(add, runs) {
  path <- tempfile()
  on.exit(unlink(path))
  write_log(runs, path, cudaCSV)
  log <- file(path, "rb")
  on.exit(close(log), add = TRUE, after = FALSE)
  while (length(lines <- readLines(log, json_batch_rows, encoding = "UTF-8")) > 0) {
    add(new_frame(list(log = lines)))
  }
}

put_trace_events <- function(add, x, trace) {
  tracks <- trace$tracks
  add_names(add, "process", trace$processes["pid"], trace$processes$name, profile = chrome_log_key)
  add_names(add, "thread", tracks[c("pid", "tid")], tracks$name)

  # `at` has the events' `track` and `start`.
  add_events <- function(fields, at, more = function(rows) list()) {
    place <- list(pid = tracks$pid[at$track], tid = tracks$tid[at$track], ts = at$start / 1000)
    add(new_frame(c(lapply(fields, rep_len, nrow(at)), place), nrow(at)), more)
  }
  for (kind in lane_kinds) {
    slices <- take_rows(trace$slices, tracks$kind[trace$slices$track] == kind)
    fields <- list(ph = "X", cat = trace_categories[[kind]], name = slices$name)
    add_events(fields, slices, function(rows) {
      some <- take_rows(slices, rows)
      list(
        dur = as_trace_duration(some$end - some$start),
        args = slice_arguments(x, kind, some$record, trace$nodes)
      )
    })
  }
  # Viewers bind an arrow to a slice that they have already seen.
  arrow <- list(cat = "launch", name = "launch", id = seq_len(nrow(trace$arrows$from)))
  add_events(c(list(ph = "s"), arrow), trace$arrows$from)
  add_events(c(list(ph = "f"), arrow, list(bp = "e")), trace$arrows$to)

  memory <- trace$memory
  counter <- list(
    ph = "C",
    cat = "memory",
    name = memory$name,
    pid = memory$pid,
    ts = memory$start / 1000
  )
  add(new_frame(lapply(counter, rep_len, nrow(memory))), function(rows) {
    list(args = list(bytes = memory$inuse[rows]))
  })
}

# Perfetto multiplies by 1000 and truncates, so 1.001 would lose a nanosecond, and with it any slice
# inside that has the same end. The next double up does not.
as_trace_duration <- function(ns) {
  microseconds <- ns / 1000
  microseconds * (1 + .Machine$double.eps * (microseconds * 1000 < ns))
}

# Some viewers order tracks by their sort index, and others by their numbers.
add_names <- function(add, what, ids, names, ...) {
  add_metadata <- function(key, arguments) {
    event <- lapply(list(ph = "M", name = paste0(what, key)), rep, nrow(ids))
    add(new_frame(c(event, ids)), function(rows) list(args = take_rows(arguments, rows)))
  }
  add_metadata("_name", with_columns(new_frame(list(name = names)), list(...)))
  add_metadata("_sort_index", list(sort_index = seq_along(names)))
}

# What a viewer shows of a chosen slice, beyond its name, times and track.
slice_arguments <- function(x, kind, records, nodes) {
  all_but <- function(frame, ...) {
    .subset(frame, setdiff(names(frame), c("run", "name", "start", "stack", ...)))
  }
  columns <- switch(
    kind,
    R = nodes["srcfile"],
    range = table_of(x, "ranges")["range"],
    api = all_but(table_of(x, "api"), "cputime", "thread", "id"),
    stream = all_but(x, "method", "gputime", "device", "streamid")
  )
  as_log_columns(take_rows(columns, records))
}
