# The boxes around lines of text, given their left ends, and their widths in inches.
text_boxes <- function(left, y, width) {
  half <- yinch(0.42 * line_height())
  new_table(list(left = left, right = left + xinch(width), low = y - half, high = y + half))
}

# Names each point, clear of the others and of the boxes in `taken`. A name that finds no room is
# shortened, or else left out.
label_points <- function(x, y, names, taken) {
  size <- 0.9
  line <- line_height()
  taken <- rbind(taken, text_boxes(x - xinch(0.4 * line), y, 0.8 * line))
  for (i in seq_along(x)) {
    widths <- c(0.4, 0.25, 0.12) * graphics::par("pin")[1]
    spellings <- fit_text(rep(names[i], 3), widths, name_tails(names[i]), cex = size)
    boxes <- boxes_beside(x[i], y[i], text_width(spellings, cex = size))
    box <- take_rows(boxes, which(is_free(boxes, taken))[1])
    if (!is.na(box$left)) {
      middle <- (box$low + box$high) / 2
      if (abs(middle - y[i]) > yinch(0.8 * line)) {
        near <- if (box$left > x[i]) box$left else box$right
        graphics::segments(x[i], y[i], near, middle, col = ink[["faint"]], lwd = 0.5)
      }
      draw_text(box$left, middle, spellings[box$spelling], cex = size)
      taken <- rbind(taken, box[names(taken)])
    }
  }
}

# Where a point's name could go, best first. `spelling` says which of `widths` each box has.
boxes_beside <- function(x, y, widths) {
  line <- line_height()
  rises <- c(0, -0.6, 0.6, -1, 1, -2, 2, -3, 3, -4, 4)
  boxes <- expand.grid(side = c(1, -1), spelling = seq_along(widths), rise = rises)
  boxes <- boxes[order(abs(boxes$rise) + 2.5 * boxes$spelling), ]
  width <- widths[boxes$spelling]
  left <- x + xinch(boxes$side * 0.6 * line - (boxes$side < 0) * width)
  with_columns(text_boxes(left, y + yinch(boxes$rise * line), width), boxes["spelling"])
}

is_free <- function(boxes, taken) {
  plot <- graphics::par("usr")
  overlaps <- outer(boxes$left, taken$right, `<`) &
    outer(boxes$right, taken$left, `>`) &
    outer(boxes$low, taken$high, `<`) &
    outer(boxes$high, taken$low, `>`)
  is_across <- boxes$left >= plot[1] & boxes$right <= plot[2]
  is_across & boxes$low >= plot[3] & boxes$high <= plot[4] & rowSums(overlaps) == 0
}
