# Plots with a row for each bar. Their `rows` have a `label` and its `tail` for fit_text(), and the
# `figures` that follow the bar.

# How many rows of text, up to `n`, the figure has room for.
rows_that_fit <- function(n, n_notes = 0) {
  min(floor(n), max(1, floor(graphics::par("fin")[2] / line_height()) - 9 - n_notes))
}

# A row is at most `row_lines` lines of text high.
open_rows <- function(title, main, legend, notes, rows, ticks, row_lines) {
  widths <- lapply(rows[c("label", "figures")], function(text) max(text_width(text)))
  tallest <- row_lines * line_height() * nrow(rows)
  layout <- new_layout(title, main, legend, notes, widths$label, widths$figures, tallest)
  open_plot(layout, ticks$limits, c(nrow(rows), 0) + 0.5)
  draw_x_axis(ticks, gridlines = FALSE)
  draw_row_labels(seq_len(nrow(rows)), rows$label, rows$tail)
}

# Rows for draw_bars(). Each of `amounts` is added to its `bar`, under its category's code.
new_bars <- function(amounts, bar, category, ...) {
  n_bars <- max(bar)
  sums <- sum_by(amounts, bar + n_bars * (category - 1), n_bars * length(span_categories))
  sums <- matrix(pmax(sums, 0), n_bars, dimnames = list(NULL, span_categories))
  with_columns(as.data.frame(sums), list(total = rowSums(sums), ...))
}

# Draws the `n` longest bars.
draw_bars <- function(bars, n, title, main, has_legend, notes = NULL, ticks = duration_ticks) {
  rows <- take_rows(bars, utils::head(order(-bars$total), rows_that_fit(n, length(notes))))
  used <- span_categories[colSums(rows[span_categories]) > 0]
  legend <- if (has_legend) category_legend(used)
  notes <- c(hidden_note(nrow(bars), nrow(rows)), notes)
  open_rows(title, main, legend, notes, rows, ticks(limits_from_zero(rows$total)), 2.2)
  y <- seq_len(nrow(rows))
  left <- numeric(nrow(rows))
  for (category in used) {
    right <- left + rows[[category]]
    draw_bar(left, right, y - 0.36, y + 0.36, category_colours[[category]])
    left <- right
  }
  draw_figures(left, y, rows$figures)
}

# Its border keeps a bar of less than a pixel in sight.
draw_bar <- function(left, right, top, bottom, colour) {
  colour <- ifelse(right > left, colour, NA)
  graphics::rect(left, bottom, right, top, col = colour, border = colour, lwd = 0.5)
}

# Text to the right of `x`, as far as the figure's edge.
draw_figures <- function(x, y, figures) {
  gap <- xinch(line_height() / 4)
  room <- (graphics::grconvertX(1, "nfc") - x - gap) / xinch(1)
  draw_text(x + gap, y, fit_text(figures, room), col = ink[["faint"]])
}

time_figures <- function(times, shares, counts = NULL) {
  counts <- if (!is.null(counts)) paste0(", ", format_count(counts), "\u00d7")
  shares <- format_known(shares, ", %s", format_share(shares))
  ifelse(is.na(times), "no time", paste0(format_time(times), shares, counts))
}
