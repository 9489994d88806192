plot_roofline <- function(x, n, main) {
  data <- roofline(x)
  with_figure(draw_roofline(data, n, main))
}

roofline_notes <- function(data, is_placed, n_shown) {
  kernels <- data$kernels
  naming <- function(sentence, rows) {
    names <- trim_text(kernels$name[which(rows)], 40, "...")
    more <- if (length(names) > 2) sprintf(" and %d more", length(names) - 2)
    if (length(names) > 0) paste0(sentence, ": ", toString(utils::head(names, 2)), more)
  }
  tensor_note <- "Work on tensor cores is not counted, so these do more than is shown"
  lacking <- setdiff(c("DRAM", names(precisions)), names(data$ceilings))
  c(
    naming(tensor_note, kernels$uses_tensor),
    naming("No FP32 or FP64 arithmetic, so no point", kernels$rate == 0),
    naming("No DRAM traffic, so no point", !is_placed & kernels$rate > 0),
    if (length(lacking) > 0) sprintf("The log has no peak rate for %s.", toString(lacking)),
    hidden_note(sum(is_placed), n_shown),
    if (data$n_devices > 1) sprintf("This is the busiest of %d devices.", data$n_devices)
  )
}

# Both axes are logarithms to base 10.
draw_roofline <- function(data, n, main) {
  is_placed <- is.finite(log(data$kernels$intensity) + log(data$kernels$rate))
  kernels <- take_rows(data$kernels, is_placed & cumsum(is_placed) <= n)
  notes <- roofline_notes(data, is_placed, nrow(kernels))
  if (nrow(kernels) == 0 && length(data$ceilings) == 0) {
    return(draw_nothing(paste(notes, collapse = " "), main))
  }
  roofs <- log10(data$ceilings[names(data$ceilings) != "DRAM"])
  bandwidth <- unname(log10(data$ceilings["DRAM"]))
  x <- log10(kernels$intensity)
  y <- log10(kernels$rate)
  xlim <- decade_limits(c(x, roofs - bandwidth + 0.7, min(Inf, roofs) - bandwidth - 1.5, 0))
  # The ceilings' names are at the right.
  xlim[2] <- max(xlim[2], x + diff(xlim) / 4)
  ylim <- decade_limits(c(y, roofs + 0.1, bandwidth + xlim[1]))
  colours <- c(FP32 = series_colours[1], FP64 = series_colours[2])
  used <- intersect(names(colours), kernels$precision)
  legend <- rbind(
    new_legend(sprintf("mostly %s", used), colours[used], 19),
    if (any(kernels$uses_tensor)) new_legend("also uses tensor cores", ink[["faint"]], 17)
  )
  title <- paste0("Roofline", format_known(data$device, " of %s"))
  x_title <- "Floating-point operations for each byte of DRAM traffic"
  x_ticks <- decade_ticks(xlim, function(values) sprintf("%g", values), x_title)
  open_axes(title, main, legend, notes, x_ticks, decade_ticks(ylim, format_flops))
  taken <- rbind(
    if (!is.na(bandwidth)) draw_bandwidth(bandwidth, if (length(roofs) > 0) max(roofs) else Inf),
    if (length(roofs) > 0) draw_roofs(roofs, bandwidth, colours)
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

# This and draw_roofs() return the boxes that they cover, which label_points() avoids.
draw_bandwidth <- function(bandwidth, highest) {
  box <- graphics::par("usr")
  x <- seq(box[1], min(box[2], min(box[4], highest) - bandwidth), length.out = 60)
  graphics::lines(range(x), bandwidth + range(x), lwd = 2, col = ink[["faint"]])
  angle <- atan(xinch(1) / yinch(1))
  label <- paste("DRAM", format_throughput(10^bandwidth))
  middle <- mean(x)
  draw_text(middle, bandwidth + middle, label, c(0.5, -0.6), srt = angle * 180 / pi)
  under <- x[abs(x - middle) < xinch(text_width(label) * cos(angle) / 2)]
  rbind(
    new_table(list(left = x, right = x, low = bandwidth + x, high = bandwidth + x)),
    text_boxes(under, bandwidth + under + yinch(0.7 * line_height()), 0)
  )
}

draw_roofs <- function(roofs, bandwidth, colours) {
  box <- graphics::par("usr")
  left <- known_or(roofs - bandwidth, box[1])
  right <- rep(box[2], length(roofs))
  graphics::segments(left, roofs, right, lwd = 2, col = colours[names(roofs)])
  labels <- paste(names(roofs), format_flops(10^roofs))
  y <- roofs + yinch(line_height()) * ifelse(seq_along(roofs) == which.max(roofs), 0.6, -0.6)
  draw_text(right, y, labels, c(1, 0.5))
  rbind(
    new_table(list(left = left, right = right, low = roofs, high = roofs)),
    text_boxes(right - xinch(text_width(labels)), y, text_width(labels))
  )
}
