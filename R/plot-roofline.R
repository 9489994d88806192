plot_roofline <- function(x, n, main) {
  model <- roofline(x)
  kernels <- model$kernels
  is_placed <- is.finite(log(kernels$intensity) + log(kernels$rate))
  shown <- take_rows(kernels, utils::head(which(is_placed), min(n, sum(is_placed))))
  notes <- roofline_notes(model, is_placed, nrow(shown))
  if (nrow(shown) == 0 && length(model$ceilings) == 0) {
    return(draw_nothing(paste(notes, collapse = " "), main))
  }
  title <- paste(c("Roofline", stats::na.omit(model$device)), collapse = " of ")
  with_figure(draw_roofline(shown, model$ceilings, title, notes, main))
}

roofline_notes <- function(model, is_placed, n_shown) {
  kernels <- model$kernels
  naming <- function(sentence, rows) {
    names <- trim_text(kernels$name[which(rows)], 40, "...")
    more <- if (length(names) > 2) sprintf(" and %d more", length(names) - 2)
    if (length(names) > 0) paste0(sentence, ": ", toString(utils::head(names, 2)), more)
  }
  lacking <- setdiff(c("DRAM", names(precisions)), names(model$ceilings))
  c(
    naming(
      "Work on tensor cores is not counted, so these do more than is shown",
      kernels$uses_tensor
    ),
    naming("No FP32 or FP64 arithmetic, so no point", kernels$rate == 0),
    naming("No DRAM traffic, so no point", !is_placed & kernels$rate > 0),
    if (length(lacking) > 0) sprintf("The log has no peak rate for %s.", toString(lacking)),
    hidden_note(sum(is_placed), n_shown),
    if (model$n_devices > 1) sprintf("This is the busiest of %d devices.", model$n_devices)
  )
}

# Both axes are logarithms to base 10.
draw_roofline <- function(kernels, ceilings, title, notes, main) {
  roofs <- log10(ceilings[names(ceilings) != "DRAM"])
  bandwidth <- unname(log10(ceilings["DRAM"]))
  x <- log10(kernels$intensity)
  y <- log10(kernels$rate)
  xlim <- decade_limits(c(x, roofs - bandwidth + 0.7, min(Inf, roofs) - bandwidth - 1.5, 0))
  # The ceilings' names are at the right.
  xlim[2] <- max(xlim[2], x + diff(xlim) / 4)
  ylim <- decade_limits(c(y, roofs + 0.1, bandwidth + xlim[1]))
  colours <- c(FP32 = series_colours[1], FP64 = series_colours[2])
  legend <- stack_frames(list(
    take_rows(
      new_legend(paste("mostly", names(colours)), colours, 19),
      names(colours) %in% kernels$precision
    ),
    new_legend(rep("also uses tensor cores", any(kernels$uses_tensor)), ink[["faint"]], 17)
  ))
  ticks <- decade_ticks(ylim, format_flops)
  layout <- new_layout(title, main, legend, notes, left = max(text_width(ticks$labels)))
  open_plot(layout, xlim, ylim)
  powers <- function(values) sprintf("%g", values)
  draw_x_axis(decade_ticks(xlim, powers, "Floating-point operations for each byte of DRAM traffic"))
  draw_y_axis(ticks)
  taken <- c(
    if (!is.na(bandwidth)) {
      list(draw_bandwidth(bandwidth, if (length(roofs) > 0) max(roofs) else Inf))
    },
    if (length(roofs) > 0) list(draw_roofs(roofs, bandwidth, colours))
  )
  share <- kernels$seconds / max(0, kernels$seconds)
  shape <- ifelse(kernels$uses_tensor, 24, 21)
  fill <- colours[kernels$precision]
  graphics::points(x, y, pch = shape, bg = fill, col = "white", cex = 1.3 + 1.2 * sqrt(share))
  label_points(x, y, kernels$name, taken)
}

decade_limits <- function(logs) {
  limits <- range(logs, if (!any(is.finite(logs))) 0, finite = TRUE) + c(-0.2, 0.2)
  c(min(limits[1], floor(limits[2]) - 1), limits[2])
}

format_flops <- function(rates) {
  sub("[.]0+ ", " ", format_scaled(rates, paste0(c("", "k", "M", "G", "T", "P"), "FLOP/s"), 1000))
}

# Each of these returns the boxes that it takes, for label_points().
draw_bandwidth <- function(bandwidth, highest) {
  box <- graphics::par("usr")
  x <- seq(box[1], min(box[2], min(box[4], highest) - bandwidth), length.out = 60)
  graphics::lines(range(x), bandwidth + range(x), lwd = 2, col = ink[["faint"]])
  angle <- atan(x_inches(1) / y_inches(1))
  label <- paste("DRAM", format_throughput(10^bandwidth))
  middle <- mean(x)
  draw_text(middle, bandwidth + middle, label, c(0.5, -0.6), srt = angle * 180 / pi)
  under <- x[abs(x - middle) < x_inches(text_width(label) * cos(angle) / 2)]
  stack_frames(list(
    new_frame(list(left = x, right = x, low = bandwidth + x, high = bandwidth + x)),
    text_boxes(under, bandwidth + under + y_inches(0.7 * line_height()), 0)
  ))
}

draw_roofs <- function(roofs, bandwidth, colours) {
  box <- graphics::par("usr")
  left <- either(roofs - bandwidth, box[1])
  right <- rep(box[2], length(roofs))
  graphics::segments(left, roofs, right, lwd = 2, col = colours[names(roofs)])
  labels <- paste(names(roofs), format_flops(10^roofs))
  y <- roofs + y_inches(line_height()) * ifelse(seq_along(roofs) == which.max(roofs), 0.6, -0.6)
  draw_text(right, y, labels, c(1, 0.5))
  stack_frames(list(
    new_frame(list(left = left, right = right, low = roofs, high = roofs)),
    text_boxes(right - x_inches(text_width(labels)), y, text_width(labels))
  ))
}
