# One launch on each SM: its blocks over time, or a counter's bars.

plot_sm <- function(x, xlim, counter, main) {
  sm <- cudaTable(x, "sm")
  if (!is.null(counter)) {
    check_choice(counter, unique(sm$counter))
    sm <- take_rows(sm, sm$counter == counter)
  }
  rows <- which(run_keys(x$run, x$id) %in% run_keys(sm$run, sm$id))
  if (length(rows) == 0) {
    stop_rcuda(
      "argument",
      "None of these operations has values for each SM.",
      "Keep a launch that cudaTable(x, \"sm\") has. Printing the profile says why others are not timed."
    )
  }
  longest <- rows[order(-x$gputime[rows])[1]]
  of_launch <- function(table) {
    take_rows(table, table$run == x$run[longest] & table$id == x$id[longest])
  }
  note <- if (length(rows) > 1) {
    launches <- count_of(length(rows), "launch", "launches")
    sprintf("This is row %d, one of %s. plot(x[i, ], \"sm\") shows row i.", longest, launches)
  }
  sm <- of_launch(sm)
  blocks <- of_launch(table_of(x, "blocks"))
  blocks <- take_rows(blocks, blocks$sm %in% sm$sm & is.finite(blocks$end - blocks$start))
  name <- short_names(x$name[longest])
  if (is.null(counter) && nrow(blocks) > 0) {
    xlim <- time_limits(xlim, range(blocks$start, blocks$end))
    with_figure(draw_blocks(blocks, sort(unique(sm$sm)), name, xlim, note, main))
  } else {
    with_figure(draw_sm_bars(take_rows(sm, sm$counter %in% sm$counter[1]), name, note, main))
  }
}

# A matrix of how many blocks each pixel (row) has on each of `sms` (column). It counts those at the
# pixel's middle, and is at least 1 wherever a block touches it.
resident_blocks <- function(blocks, sms, raster) {
  blocks <- in_view(blocks[c("sm", "start", "end")], raster)
  before <- (match(blocks$sm, sms) - 1) * raster$n
  count <- function(first, last) {
    count_cover(before + pmax(first, 1), before + pmin(last, raster$n), raster$n * length(sms))
  }
  middle <- function(times) floor((times - raster$from) / raster$width + 0.5)
  touched <- pixel_ranges(blocks, raster)
  at_middle <- count(middle(blocks$start) + 1, middle(blocks$end))
  matrix(pmax(at_middle, count(touched$first, touched$last) > 0), raster$n)
}

draw_blocks <- function(blocks, sms, name, xlim, note, main) {
  used <- sprintf("%d of %s", length(unique(blocks$sm)), count_of(length(sms), "SM"))
  title <- sprintf("%s: %s on %s", name, count_of(nrow(blocks), "block"), used)
  ticks <- whole_ticks(range(sms))
  ticks$labels <- paste("SM", ticks$labels)
  ticks$at <- findInterval(ticks$at, sms)
  margin <- max(text_width(ticks$labels))
  raster <- new_raster(xlim, plot_width(margin))
  counts <- resident_blocks(blocks, sms, raster)

  most <- max(1, counts)
  colours <- c(NA, rev(grDevices::colorRampPalette(c(series_colours[1], "#B5DCF2"))(most)))
  levels <- unique(round(seq(1, most, length.out = 5)))
  labels <- paste(levels, ifelse(levels == 1, "block", "at once"))
  layout <- new_layout(title, main, new_legend(labels, colours[levels + 1]), note, margin)
  open_plot(layout, xlim, c(length(sms), 0) + 0.5)
  graphics::rect(xlim[1], 0.5, xlim[2], length(sms) + 0.5, col = ink[["lane"]], border = NA)
  draw_x_axis(time_ticks(xlim))
  draw_y_axis(ticks, gridlines = FALSE)

  # Each stretch of one count on one SM is a rectangle.
  stretches <- rle(as.vector(counts + (most + 1) * col(counts)))
  last <- cumsum(stretches$lengths)
  first <- last - stretches$lengths + 1
  sm <- col(counts)[first]
  left <- pixel_edges(raster)[row(counts)[first]]
  right <- pixel_edges(raster)[row(counts)[last] + 1]
  # Rows overlap a little, or rounding would leave a seam between some.
  half <- 1.02 * max(0.5, abs(yinch(0.5 / columns_per_inch())))
  graphics::rect(left, sm - half, right, sm + half, col = colours[counts[first] + 1], border = NA)
}

draw_sm_bars <- function(sm, name, note, main) {
  counter <- sm$counter[1]
  values <- sm$value[is.finite(sm$value)]
  ylim <- limits_from_zero(values)
  ticks <- if (counter %in% "busytime") duration_ticks(ylim) else count_ticks(ylim)
  spread <- if (isTRUE(mean(values) > 0)) {
    sprintf("The dashes are the mean. The greatest is %.2f times that.", max(values) / mean(values))
  }
  title <- sprintf("%s: %s on each SM", name, counter)
  layout <- new_layout(title, main, notes = c(spread, note), left = max(text_width(ticks$labels)))
  xlim <- range(sm$sm) + c(-0.6, 0.6)
  open_plot(layout, xlim, ylim)
  draw_y_axis(ticks)
  draw_x_axis(whole_ticks(xlim, "SM"), gridlines = FALSE)
  # Gaps of under a pixel would make a pattern that is not in the data.
  half <- if (xinch(5 / columns_per_inch()) < 1) 0.4 else 0.5
  graphics::rect(sm$sm - half, 0, sm$sm + half, sm$value, col = series_colours[1], border = NA)
  graphics::lines(xlim, rep(mean(values), 2), lty = 2, col = ink[["text"]])
}
