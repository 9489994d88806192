# A profile as spans of time in lanes, which the plot, the page and the Chrome export all show.

lane_kinds <- c("R", "range", "api", "stream")

lane_columns <- list(
  run = NA_character_,
  device = NA_integer_,
  kind = NA_character_,
  thread = NA_integer_,
  depth = NA_integer_,
  streamid = NA_integer_
)

span_columns <- list(
  lane = NA_integer_,
  start = NA_real_,
  end = NA_real_,
  label = NA_character_,
  category = NA_integer_,
  row = NA_integer_,
  stack = NA_integer_,
  record = NA_integer_
)

# Returns list(lanes, spans, offsets). What has no start time is left out.
#
# `lanes` has `lane_columns` and a `label`, from top to bottom. A call inside another, as the
# driver's is inside the runtime's, has a greater `depth`.
#
# `spans` has `span_columns`, in no order. `category` is a factor of `span_categories()`. `row` is
# the row of `x` that the span is, or the first that it launched. `stack` is a row of table `stacks`,
# and `record` of table `api` or `ranges`. Times include `offsets`, which has a value for each run.
# A caller that has worked out R's lanes gives them as `host`.
timeline_lanes <- function(x, host = host_lanes(x)) {
  offsets <- run_offsets(x)
  sets <- list(host, span_lanes(x, "range"), span_lanes(x, "api"), stream_lanes(x))
  sets <- Filter(Negate(is.null), sets)
  n_before <- cumsum(c(0L, vapply(sets, function(set) nrow(set$lanes), 1L)))
  lanes <- stack_frames(lapply(sets, `[[`, "lanes"))
  top_down <- lane_order(lanes)
  lanes <- with_lane_labels(take_rows(lanes, top_down))

  spans <- stack_frames(Map(sets, n_before[seq_along(sets)], f = function(set, n) {
    set$spans$lane <- order(top_down)[set$spans$lane + n]
    with_columns(set$spans, span_columns)[names(span_columns)]
  }))
  spans$category <- structure(spans$category, levels = span_categories(), class = "factor")
  if (any(offsets != 0)) {
    shift <- unname(offsets[as.character(lanes$run)])[spans$lane]
    spans[c("start", "end")] <- list(spans$start + shift, spans$end + shift)
  }
  list(lanes = lanes, spans = spans, offsets = offsets)
}

# One kind's list(lanes, spans). `keys` has the columns that tell each span's lane.
new_lane_set <- function(kind, keys, spans) {
  lane <- group_numbers(keys)
  lanes <- take_rows(new_frame(keys), first_of_groups(lane))
  lanes <- with_columns(lanes, replace(lane_columns, "kind", kind))[names(lane_columns)]
  list(lanes = lanes, spans = with_columns(new_frame(spans, length(lane)), list(lane = lane)))
}

lane_order <- function(lanes) {
  kind <- match(lanes$kind, lane_kinds)
  order(lanes$run, kind, lanes$thread, lanes$depth, lanes$device, lanes$streamid)
}

with_lane_labels <- function(lanes) {
  numbered <- function(text, number, is_wanted = TRUE) {
    ifelse(is_wanted & !is.na(number), sprintf(text, as.character(number)), "")
  }
  n_devices <- length(unique(lanes$device[lanes$kind == "stream"]))
  label <- unname(c(R = "R", range = "Ranges", api = "CUDA calls", stream = "GPU")[lanes$kind])
  label[lanes$kind == "api" & lanes$depth > 1] <- "Inner calls"
  label[!is.na(lanes$streamid)] <- "Stream"
  lanes$label <- paste0(
    label,
    numbered(" %s", lanes$streamid),
    numbered(" %s", lanes$depth, lanes$depth > ifelse(lanes$kind == "api", 2, 1)),
    numbered(", thread %s", lanes$thread, lanes$thread != 0),
    numbered(", device %s", lanes$device, n_devices > 1)
  )
  lanes
}

# What a timeline of `x` leaves out, or would mislead about.
omission_notes <- function(x) {
  n_untimed <- sum(!is.finite(x$start))
  trust <- run_trust(x)
  c(
    if (any(trust$is_replayed & trust$run %in% shown_runs(x))) {
      "Kernels were replayed for counters, so the gaps between them are the profiler's."
    },
    if (n_untimed > 0) {
      sprintf("Left out, for lack of a start time: %s.", count_of(n_untimed, "operation"))
    }
  )
}
