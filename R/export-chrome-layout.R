# Lays a profile out as a trace's tracks and slices. Times are whole nanoseconds here, so that what
# nests by these numbers nests in the file.

# Returns frames `processes`, `tracks`, `slices` and `memory`, line_tree()'s `nodes`, and the ends
# of `arrows`. A slice's `record` is its row of `x`, of `nodes`, or of table `api` or `ranges`.
trace_layout <- function(x) {
  x$name <- as_utf8(x$name)
  x$method <- as_utf8(x$method)
  timeline <- timeline_lanes(x)
  spans <- timeline$spans
  memory <- memory_counters(x, timeline$offsets)
  # Perfetto drops what comes before 0.
  zero <- floor(min(0, spans$start, memory$start))
  nanoseconds <- function(time) round(1000 * (time - zero))
  spans[c("start", "end")] <- lapply(spans[c("start", "end")], nanoseconds)
  memory$start <- nanoseconds(memory$start)

  # A viewer nests slices itself, so lanes that differ only in depth are one.
  lanes <- timeline$lanes
  lanes$depth <- rep(1L, nrow(lanes))
  alike <- group_numbers(lanes[names(lane_columns)])
  spans$lane <- match(alike, alike)[spans$lane]
  kind <- lanes$kind[spans$lane]
  is_operation <- kind == "stream"
  spans$record[is_operation] <- spans$row[is_operation]
  spans$label[is_operation] <- x$name[spans$row[is_operation]]

  flames <- flame_slices(take_rows(spans, kind == "R"), table_of(x, "stacks"))
  slices <- stack_frames(list(flames$slices, take_rows(spans[names(flames$slices)], kind != "R")))
  slices <- take_rows(slices, order(slices$lane, slices$start, -slices$end, method = "radix"))
  slices$name <- as_utf8(replace(slices$label, is.na(slices$label), "(unknown)"))
  slices$layer <- slice_layers(slices, lanes$kind)
  c(with_tracks(x, slices, lanes, memory), list(nodes = flames$nodes))
}

with_tracks <- function(x, slices, lanes, memory) {
  key <- slices$lane * 2^32 + slices$layer
  keys <- sort(unique(key))
  slices$track <- match(key, keys)
  tracks <- take_rows(lanes, keys %/% 2^32)
  layer <- as.integer(keys %% 2^32)
  tracks$is_gpu <- tracks$kind == "stream"

  # The process names the device.
  labels <- with_lane_labels(replace(tracks, "device", list(rep(NA_integer_, nrow(tracks)))))$label
  tracks$name <- paste0(labels, ifelse(layer > 1, sprintf(" (overlap %d)", layer - 1L), ""))

  owners <- stack_frames(list(
    tracks[c("run", "is_gpu", "device")],
    with_columns(memory["run"], list(is_gpu = FALSE))
  ))
  owner <- group_numbers(owners)
  processes <- take_rows(owners, !duplicated(owner))
  top_down <- order(processes$run, processes$is_gpu, processes$device)
  processes <- with_columns(take_rows(processes, top_down), list(pid = seq_along(top_down)))
  processes$name <- process_names(x, processes)
  pid <- match(owner, top_down)
  tracks$pid <- pid[seq_len(nrow(tracks))]
  memory$pid <- pid[nrow(tracks) + seq_len(nrow(memory))]
  # Perfetto knows a thread by its number alone, and takes a process's own for its main thread.
  tracks$tid <- nrow(processes) + seq_len(nrow(tracks))
  list(
    processes = processes,
    tracks = tracks,
    slices = slices[c("track", "start", "end", "name", "record")],
    memory = memory,
    arrows = launch_arrows(x, slices, tracks$kind[slices$track])
  )
}

process_names <- function(x, processes) {
  known <- function(text, value) ifelse(is.na(value), "", sprintf(text, as_utf8(value)))
  model <- table_of(x, "devices")$name[device_rows(x, processes)]
  gpu <- paste0("GPU", known(" %s", processes$device), known(": %s", model))
  runs <- table_of(x, "runs")
  process <- as.character(runs[["process"]])[match(processes$run, runs$run)]
  paste0(
    ifelse(processes$is_gpu, gpu, "Host"),
    known(", %s", process),
    known(" (%s)", processes$run)
  )
}

memory_counters <- function(x, offsets) {
  memory <- with_columns(timed_rows(x, "memory"), list(inuse = NA_real_))
  memory <- memory[c("run", "start", "inuse", "device")]
  memory <- take_rows(memory, is.finite(memory$inuse) & !is.na(memory$device))
  memory$start <- memory$start + unname(offsets[as.character(memory$run)])
  with_columns(memory, list(name = sprintf("Memory in use on GPU %s,", memory$device)))
}

# The layer of its lane that each slice goes to: the first in which it crosses no other. Operations
# do not even nest, as none is part of another. `slices` are in order of lane, start and length.
slice_layers <- function(slices, kinds) {
  layers <- rep(1L, nrow(slices))
  for (rows in split(seq_along(layers), slices$lane)) {
    kind <- kinds[slices$lane[rows[1]]]
    if (kind == "R") {
      next
    }
    start <- slices$start[rows]
    end <- if (kind == "stream") pmax(slices$end[rows], start + 1) else slices$end[rows]
    begins_early <- start < c(-Inf, cummax(end))[seq_along(end)]
    meets <- begins_early | c(begins_early[-1], FALSE)
    layers[rows[meets]] <- first_free_layers(start[meets], end[meets], may_nest = kind != "stream")
  }
  layers
}

first_free_layers <- function(start, end, may_nest) {
  layers <- enclosing <- innermost <- integer(length(start))
  for (i in seq_along(start)) {
    layer <- 0L
    repeat {
      layer <- layer + 1L
      open <- innermost[layer]
      while (open > 0L && end[open] <= start[i]) {
        open <- enclosing[open]
      }
      if (open == 0L || (may_nest && end[i] <= end[open])) break
    }
    layers[i] <- layer
    enclosing[i] <- open
    innermost[layer] <- i
  }
  layers
}

# The `track` and `start` that each arrow leads `from` and `to`. A graph's launch has many.
launch_arrows <- function(x, slices, kind) {
  calls <- take_rows(slices, kind == "api")
  operations <- take_rows(slices, kind == "stream")
  api <- table_of(x, "api")
  by <- if (is.numeric(x[["correlation"]])) "correlation" else "id"
  key <- function(run, numbers, rows) run_keys(run, numbers %||% NA)[rows]
  call <- match(
    key(run_factor(x), x[[by]], operations$record),
    key(api$run, api[[by]], calls$record),
    incomparables = NA
  )
  # The GPU's clock may be a little ahead, and an arrow cannot lead back in time.
  arrival <- pmax(operations$start, calls$start[call])
  is_drawn <- which(arrival == operations$start | arrival < operations$end)
  operations$start <- arrival
  list(
    from = take_rows(calls[c("track", "start")], call[is_drawn]),
    to = take_rows(operations[c("track", "start")], is_drawn)
  )
}
