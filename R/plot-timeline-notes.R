# What a timeline says in words.

timeline_title <- function(x) {
  devices <- table_of(x, "devices")
  names <- unique(stats::na.omit(devices$name[devices$run %in% shown_runs(x)]))
  if (nrow(x) == 0) {
    "No GPU operations"
  } else {
    paste(c(count_of(nrow(x), "GPU operation"), if (length(names) == 1) names), collapse = " on ")
  }
}

# `xlim` is easily taken for seconds.
empty_view_note <- function(lanes, spans, xlim) {
  is_stream <- lanes$kind == "stream"
  if (any(is_stream) && !any(is_stream[spans$lane])) {
    sprintf("No GPU operation to show in these %s.", format_time(diff(xlim)))
  }
}

folding_note <- function(n_lanes, n_rows) {
  if (n_rows < n_lanes) {
    sprintf(
      "%d lanes are folded into %d, or left out. A taller device shows more.",
      n_lanes,
      n_rows
    )
  }
}

crowding_note <- function(spans, grid) {
  is_tiny <- !is.na(spans$row) & spans$end - spans$start < grid$width
  if (length(unique(pixel_ranges(take_rows(spans, is_tiny), grid)$first)) > grid$n / 5) {
    "Where short spans crowd, the solid part of a lane is their share of the time."
  }
}

sampling_note <- function(interval) {
  sprintf(
    "Between CUDA calls, R's line is an estimate, from samples about %s apart.",
    format_time(interval)
  )
}
