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
  launch <- take_rows(as.data.frame(x), longest)
  of_launch <- function(table) {
    take_rows(table, table$run == as.character(launch$run) & table$id == launch$id)
  }
  note <- if (length(rows) > 1) {
    launches <- count_of(length(rows), "launch", "launches")
    sprintf("This is row %d, one of %s. plot(x[i, ], \"sm\") shows row i.", longest, launches)
  }
  sm <- of_launch(sm)
  blocks <- if (is.null(counter) && has_table(x, "blocks")) {
    blocks <- of_launch(cudaTable(x, "blocks"))
    take_rows(blocks, blocks$sm %in% sm$sm & is.finite(blocks$end - blocks$start))
  }
  name <- short_names(launch$name)
  if (NROW(blocks) > 0) {
    xlim <- time_limits(xlim, range(blocks$start, blocks$end))
    with_figure(draw_blocks(blocks, sort(unique(sm$sm)), name, xlim, note, main))
  } else {
    with_figure(draw_sm_bars(take_rows(sm, sm$counter %in% sm$counter[1]), name, note, main))
  }
}

# A matrix of how many blocks each pixel (row) has on each of `sms` (column). It counts those at the
# pixel's middle, and is at least 1 wherever a block touches it.
resident_blocks <- function(blocks, sms, grid) {
  blocks <- in_view(blocks[c("sm", "start", "end")], grid)
  before <- (match(blocks$sm, sms) - 1) * grid$n
  count <- function(first, last) {
    count_cover(before + pmax(first, 1), before + pmin(last, grid$n), grid$n * length(sms))
  }
  middle <- function(times) floor((times - grid$from) / grid$width + 0.5)
  touched <- pixel_ranges(blocks, grid)
  counts <- pmax(
    count(middle(blocks$start) + 1, middle(blocks$end)),
    count(touched$first, touched$last) > 0
  )
  matrix(counts, grid$n)
}

draw_blocks <- function(blocks, sms, name, xlim, note, main) {
  title <- sprintf(
    "%s: %s on %d of %s",
    name,
    count_of(nrow(blocks), "block"),
    length(unique(blocks$sm)),
    count_of(length(sms), "SM")
  )
  ticks <- whole_ticks(range(sms))
  ticks$labels <- paste("SM", ticks$labels)
  ticks$at <- findInterval(ticks$at, sms)
  left <- max(text_width(ticks$labels))
  grid <- new_grid(xlim, new_layout("", main, left = left)$size[1])
  counts <- resident_blocks(blocks, sms, grid)

  most <- max(1, counts)
  colours <- c(NA, rev(grDevices::colorRampPalette(c(series_colours[1], "#B5DCF2"))(most)))
  levels <- unique(round(seq(1, most, length.out = 5)))
  labels <- paste(levels, ifelse(levels == 1, "block", "at once"))
  layout <- new_layout(title, main, new_legend(labels, colours[levels + 1]), note, left = left)
  open_plot(layout, xlim, c(length(sms), 0) + 0.5)
  graphics::rect(xlim[1], 0.5, xlim[2], length(sms) + 0.5, col = ink[["lane"]], border = NA)
  draw_x_axis(time_ticks(xlim))
  draw_y_axis(ticks, grid = FALSE)

  # Each stretch of one count on one SM is a rectangle.
  stretches <- rle(as.vector(counts + (most + 1) * col(counts)))
  last <- cumsum(stretches$lengths)
  first <- last - stretches$lengths + 1
  sm <- col(counts)[first]
  edges <- pixel_edges(grid)
  # Rows overlap a little, or rounding would leave a seam between some.
  half <- 1.02 * max(0.5, abs(y_inches(0.5 / columns_per_inch())))
  graphics::rect(
    edges[row(counts)[first]],
    sm - half,
    edges[row(counts)[last] + 1],
    sm + half,
    col = colours[counts[first] + 1],
    border = NA
  )
}

draw_sm_bars <- function(sm, name, note, main) {
  counter <- sm$counter[1]
  is_time <- counter %in% "busytime"
  values <- sm$value[is.finite(sm$value)]
  ylim <- limits_from_zero(values)
  ticks <- if (is_time) duration_ticks(ylim) else count_ticks(ylim)
  spread <- if (isTRUE(mean(values) > 0)) {
    sprintf("The dashes are the mean. The greatest is %.2f times that.", max(values) / mean(values))
  }
  layout <- new_layout(
    sprintf("%s: %s on each SM", name, counter),
    main,
    notes = c(spread, note),
    left = max(text_width(ticks$labels))
  )
  xlim <- range(sm$sm) + c(-0.6, 0.6)
  open_plot(layout, xlim, ylim)
  draw_y_axis(ticks)
  draw_x_axis(whole_ticks(xlim, "SM"), grid = FALSE)
  # Gaps of under a pixel would make a pattern that is not in the data.
  half <- if (x_inches(5 / columns_per_inch()) < 1) 0.4 else 0.5
  graphics::rect(sm$sm - half, 0, sm$sm + half, sm$value, col = series_colours[1], border = NA)
  graphics::lines(xlim, rep(mean(values), 2), lty = 2, col = ink[["text"]])
}
