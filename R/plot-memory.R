# Okabe and Ito's colours, for things that are only told apart.
series_colours <- c("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#4D4D4D")

plot_memory <- function(x, xlim, main) {
  memory <- cudaTable(x, "memory")
  is_host <- memory$kind %in% c("pinned", "pageable")
  is_shown <- (levels(memory$run) %in% shown_runs(x))[memory$run]
  rows <- which(is_shown & !is_host & is.finite(memory$start))
  if (length(rows) == 0) {
    return(draw_nothing("No device memory was allocated or freed during the profile.", main))
  }
  xlim <- time_limits(xlim, timeline_extent(x))
  start <- memory$start + unname(run_offsets(x)[levels(memory$run)])[memory$run]
  rows <- rows[order(start[rows], method = "radix")]
  keys <- run_keys(memory$run, replace(memory$device, is.na(memory$device), -1L))[rows]
  series <- lapply(sort(unique(keys)), function(key) {
    own <- rows[keys == key]
    steps <- new_frame(list(row = own, start = start[own], inuse = memory$inuse[own]))
    list(first = own[1], steps = steps_in_view(steps, xlim))
  })
  failures <- start[rows][memory$action[rows] %in% "failed"]
  with_figure(draw_memory(memory, series, run_labels(x), failures, xlim, main))
}

# The steps during `xlim`, after the last one before it.
steps_in_view <- function(steps, xlim) {
  rows <- which(steps$start <= xlim[2] & is.finite(steps$inuse))
  take_rows(steps, rows[seq_along(rows) >= sum(steps$start[rows] < xlim[1])])
}

# `series` has each device's `first` row of `memory`, and its `steps`.
draw_memory <- function(memory, series, run_labels, failures, xlim, main) {
  failures <- failures[failures >= xlim[1] & failures <= xlim[2]]
  firsts <- take_rows(memory, vapply(series, `[[`, 1L, "first"))
  series <- lapply(series, `[[`, "steps")
  colours <- rep_len(series_colours, length(series))
  peak <- memory_peak(memory, series)
  # The device's size is drawn only if that leaves the curve room.
  is_near_full <- isTRUE(peak$inuse > peak$total / 2)
  ylim <- 1.04 * limits_from_zero(c(peak$inuse, if (is_near_full) peak$total))
  ticks <- byte_ticks(ylim)
  legend <- stack_frames(list(
    new_legend(if (length(series) > 1) series_labels(firsts, run_labels) else character(), colours),
    new_legend(rep("failed allocation", length(failures) > 0), ink[["alert"]], 4),
    new_legend(rep("the device's size", is_near_full), ink[["faint"]], 95)
  ))
  # A run knows only of its own allocations, even on a GPU that others use.
  whose <- if (length(unique(firsts$run)) > 1) "One run's device memory" else "Device memory in use"
  title <- paste(whose, "peaked at", format_bytes(peak$inuse))
  title <- paste(c(title, format_bytes(stats::na.omit(peak$total))), collapse = " of ")
  layout <- new_layout(title, main, legend, peak_note(peak), left = max(text_width(ticks$labels)))
  open_plot(layout, xlim, ylim)
  draw_x_axis(time_ticks(xlim))
  draw_y_axis(ticks)

  grid <- new_grid(xlim, layout$size[1])
  for (i in seq_along(series)) {
    path <- memory_path(series[[i]], grid)
    if (length(series) == 1 && length(path$x) > 0) {
      outline <- list(x = c(path$x[1], path$x, xlim[2]), y = c(0, path$y, 0))
      graphics::polygon(outline, col = paler(colours[i], 0.2), border = NA)
    }
    graphics::lines(path, col = colours[i], lwd = 1.5, ljoin = "mitre")
  }
  if (is_near_full) {
    graphics::lines(xlim, rep(peak$total, 2), col = ink[["faint"]], lty = 2)
  }
  if (peak$start >= xlim[1]) {
    graphics::points(peak$start, peak$inuse, pch = 19, col = ink[["text"]])
  }
  failures <- failures[!duplicated(floor((failures - xlim[1]) / grid$width))]
  graphics::points(
    failures,
    rep(0.97 * ylim[2], length(failures)),
    pch = 4,
    col = ink[["alert"]],
    lwd = 2
  )
}

# The row of `memory` with most in use, and its time on the plot.
memory_peak <- function(memory, series) {
  peaks <- stack_frames(lapply(series, function(steps) take_rows(steps, which.max(steps$inuse))))
  if (nrow(peaks) == 0) {
    return(list(inuse = 0, total = NA_real_, start = -Inf))
  }
  peak <- take_rows(peaks, which.max(peaks$inuse))
  replace(take_rows(memory, peak$row), "start", peak$start)
}

peak_note <- function(peak) {
  c(
    if (!is.na(peak[["srcline"]] %||% NA)) {
      sprintf("The peak was reached at %s:%d.", basename(peak$srcfile), peak$srcline)
    },
    "What was allocated before the profile began is not counted."
  )
}

series_labels <- function(firsts, run_labels) {
  run <- if (length(unique(firsts$run)) > 1) paste0(run_labels[firsts$run], ", ")
  paste0(run, "device ", firsts$device)
}

# The corners of a step curve, with each pixel's least, greatest and last values.
memory_path <- function(steps, grid) {
  if (nrow(steps) == 0) {
    return(list(x = numeric(), y = numeric()))
  }
  start <- pmax(steps$start, grid$from)
  pixel <- floor((start - grid$from) / grid$width)
  by_size <- order(pixel, steps$inuse)
  last <- cumsum(rle(pixel)$lengths)
  kept <- sort(unique(c(by_size[c(1, last[-length(last)] + 1, last)], last)))
  levels <- c(if (steps$start[1] < grid$from) steps$inuse[1] else 0, steps$inuse[kept])
  list(x = c(rep(start[kept], each = 2), grid$to), y = rep(levels, each = 2)[-1])
}
