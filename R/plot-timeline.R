has_start_times <- function(x) {
  any(is.finite(x$start)) || nrow(timed_rows(x, "api")) > 0
}

plot_timeline <- function(x, xlim, main) {
  if (nrow(x) > 0 && !has_start_times(x)) {
    stop_rcuda(
      "argument",
      "This profile has no start times, so it has no timeline.",
      c(
        "Use type = \"summary\", or record a trace: with profileCUDA(), nvprof's --print-gpu-trace,",
        "Nsight Systems' report cuda_gpu_trace, or the old profiler's option 'gpustarttimestamp'."
      )
    )
  }
  if (!has_start_times(x)) {
    return(draw_nothing("No GPU operations to show.", main))
  }
  xlim <- time_limits(xlim, timeline_extent(x))
  with_figure(draw_timeline(x, xlim, main))
}

# The lanes of `x`, and the spans to draw on `grid`. A call inside another goes to its lane, unnamed.
visible_timeline <- function(x, grid) {
  timeline <- timeline_lanes(visible_profile(x, grid), host_lanes(x, moments = probe_times(grid)))
  spans <- in_view(timeline$spans, grid)
  is_inner <- timeline$lanes$kind == "api" & timeline$lanes$depth > 1
  spans$label[is_inner[spans$lane]] <- ""
  spans$lane <- cumsum(!is_inner)[spans$lane]
  list(lanes = take_rows(timeline$lanes, !is_inner), spans = spans)
}

# visible_timeline()'s lanes on any grid, found from one row for each.
plotted_lanes <- function(x) {
  firsts <- thin_profile(x, function(table, duration, keys) {
    keys$is_timed <- if (anyNA(table$start)) is.na(table$start)
    first_of_groups(group_numbers(keys))
  })
  runs <- host_runs(x)
  host <- new_lane_set("R", list(run = runs, thread = integer(length(runs))), list())
  lanes <- timeline_lanes(firsts, host)$lanes
  take_rows(lanes, lanes$kind != "api" | lanes$depth == 1)
}

sampling_interval <- function(x) {
  samples <- table_of(x, "samples")
  stats::median(diff(samples$start[which(samples$trigger == "running")]))
}

draw_timeline <- function(x, xlim, main) {
  line <- line_height()
  # The pixels depend on the margins, and those on the lanes' labels.
  lanes <- plotted_lanes(x)
  labels <- fold_lanes(lanes, rows_that_fit(Inf), run_titles(x))
  rows <- unique(labels[!is.na(labels)])
  left <- max(text_width(rows))
  grid <- new_grid(xlim, new_layout("", main, left = left)$size[1])
  interval <- sampling_interval(x)
  is_close <- "R" %in% lanes$kind && isTRUE(interval > diff(xlim) / 30)
  spans <- visible_timeline(x, grid)$spans
  emptiness <- empty_view_note(lanes, spans, xlim)
  spans <- take_rows(spans, !is.na(labels[spans$lane]))

  layout <- new_layout(
    timeline_title(x),
    main,
    category_legend(unique(spans$category)),
    c(
      omission_notes(x),
      emptiness,
      folding_note(nrow(lanes), length(rows)),
      crowding_note(spans, grid),
      if (is_close) sampling_note(interval)
    ),
    left = left,
    tallest = 4.5 * line * length(rows)
  )
  open_plot(layout, xlim, c(length(rows), 0))
  gap <- 0.09
  tops <- seq_along(rows) - 1 + gap
  bottoms <- seq_along(rows) - gap
  graphics::rect(xlim[1], bottoms, xlim[2], tops, col = ink[["lane"]], border = NA)
  draw_x_axis(time_ticks(xlim))
  draw_row_labels((tops + bottoms) / 2, rows, tail = 0.5)
  members <- split(seq_len(nrow(spans)), factor(labels, rows)[spans$lane])
  for (i in which(lengths(members) > 0)) {
    kind <- lanes$kind[match(rows[i], labels)]
    draw_lane(take_rows(spans, members[[i]]), kind, grid, bottoms[i], tops[i])
  }
}
