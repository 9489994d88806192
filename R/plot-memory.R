plot_memory <- function(x, xlim, main) {
  require_table(x, "memory")
  with_figure(draw_memory(x, timed_memory(x), xlim, main))
}

# The steps during `xlim`, after the last one before it.
steps_in_view <- function(steps, xlim) {
  rows <- which(steps$start <= xlim[2] & is.finite(steps$inuse))
  take_rows(steps, rows[seq_along(rows) >= sum(steps$start[rows] < xlim[1])])
}

draw_memory <- function(x, memory, xlim, main) {
  rows <- which(!memory$kind %in% c("pinned", "pageable"))
  if (length(rows) == 0) {
    return(draw_nothing("No device memory was allocated or freed during the profile.", main))
  }
  xlim <- time_limits(xlim, timeline_extent(x))
  rows <- rows[order(memory$start[rows], method = "radix")]
  # There is a series of steps for each run and device.
  keys <- run_keys(memory$run, known_or(memory$device, -1L))[rows]
  steps <- list(row = seq_len(nrow(memory)), start = memory$start, inuse = memory$inuse)
  series <- lapply(sort(unique(keys)), \(key) {
    steps_in_view(take_rows(steps, rows[keys == key]), xlim)
  })
  firsts <- take_rows(memory, rows[match(sort(unique(keys)), keys)])
  seen <- unlist(lapply(series, `[[`, "row"))
  peak <- take_rows(memory, seen[which.max(memory$inuse[seen])][1])
  peak$inuse <- known_or(peak$inuse, 0)
  failures <- memory$start[rows[memory$action[rows] %in% "failed"]]
  failures <- failures[failures >= xlim[1] & failures <= xlim[2]]

  # The device's size is drawn only if that leaves the curve room.
  is_near_full <- isTRUE(peak$inuse > peak$total / 2)
  ylim <- 1.04 * limits_from_zero(c(peak$inuse, if (is_near_full) peak$total))
  colours <- rep_len(series_colours, length(series))
  runs <- if (length(unique(firsts$run)) > 1) paste0(run_labels(x)[firsts$run], ", ")
  legend <- rbind(
    if (length(series) > 1) new_legend(paste0(runs, "device ", firsts$device), colours),
    if (length(failures) > 0) new_legend("failed allocation", failure_colour, 4),
    if (is_near_full) new_legend("the device's size", ink[["faint"]], 95)
  )
  # A run knows only of its own allocations, even on a GPU that others use.
  whose <- if (is.null(runs)) "Device memory in use" else "One run's device memory"
  title <- paste(whose, peak_phrase(peak$inuse, peak$total))
  open_axes(title, main, legend, peak_notes(peak), time_ticks(xlim), byte_ticks(ylim))

  raster <- new_raster(xlim, graphics::par("pin")[1])
  for (i in seq_along(series)) {
    draw_steps(memory_path(series[[i]], raster), colours[i], is_filled = length(series) == 1)
  }
  if (is_near_full) {
    graphics::lines(xlim, rep(peak$total, 2), col = ink[["faint"]], lty = 2)
  }
  if (isTRUE(peak$start >= xlim[1])) {
    graphics::points(peak$start, peak$inuse, pch = 19, col = ink[["text"]])
  }
  marks <- failures[!duplicated(floor((failures - xlim[1]) / raster$width))]
  graphics::points(
    marks,
    rep(0.97 * ylim[2], length(marks)),
    pch = 4,
    col = failure_colour,
    lwd = 2
  )
}

failure_colour <- "#D55E00"

peak_notes <- function(peak) {
  c(
    if (!is.na(peak[["srcline"]] %||% NA)) {
      sprintf("The peak was reached at %s:%d.", basename(peak$srcfile), peak$srcline)
    },
    "What was allocated before the profile began is not counted."
  )
}

draw_steps <- function(path, colour, is_filled) {
  if (is_filled && length(path$x) > 0) {
    x <- c(min(path$x), path$x, max(path$x))
    graphics::polygon(x, c(0, path$y, 0), col = paler(colour, 0.2), border = NA)
  }
  graphics::lines(path, col = colour, lwd = 1.5, ljoin = "mitre")
}

# The corners of a step curve, with each pixel's least, greatest and last values.
memory_path <- function(steps, raster) {
  if (nrow(steps) == 0) {
    return(list(x = numeric(), y = numeric()))
  }
  start <- pmax(steps$start, raster$from)
  pixel <- floor((start - raster$from) / raster$width)
  by_size <- order(pixel, steps$inuse)
  last <- cumsum(rle(pixel)$lengths)
  kept <- sort(unique(c(by_size[c(1, last[-length(last)] + 1, last)], last)))
  levels <- c(if (steps$start[1] < raster$from) steps$inuse[1] else 0, steps$inuse[kept])
  list(x = c(rep(start[kept], each = 2), raster$to), y = rep(levels, each = 2)[-1])
}
