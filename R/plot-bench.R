#' @rdname plot.CUDAIdleTime
#' @export
plot.CUDABench <- function(x, n = 15, by = attr(x, "by"), main = NULL, ...) {
  if (!is_intact_bench(x)) {
    return(plot(as.data.frame(x)[names(x) != "samples"], main = main, ...))
  }
  chkDots(...)
  check_bar_count(n)
  check_choice(by, c("gputime", "walltime"))
  cases <- bench_points(x, by)
  keys <- bench_keys(x)
  is_varied <- vapply(keys, function(key) length(unique(key)) > 1, NA) & names(keys) != "expression"
  with_figure(
    if (any(is_varied)) {
      draw_bench_grid(cases, bench_series(keys, which(is_varied)[1]), n, main)
    } else {
      draw_bench_rows(cases, keys$expression, n, main)
    }
  )
  invisible(x)
}

# Each row's typical `time`, its interval and its `samples`, with what the plot says of them all.
bench_points <- function(x, by) {
  reach <- x[[by]] * x[[c(gputime = "gpunoise", walltime = "wallnoise")[[by]]]]
  samples <- lapply(x$samples, `[[`, by)
  # Outliers are left off the scale: one garbage collection would squeeze the rest into a corner.
  fences <- vapply(samples, FUN.VALUE = 1, function(times) {
    quartiles <- stats::quantile(times, c(0.25, 0.75), names = FALSE)
    min(max(0, times), quartiles[2] + 5 * diff(quartiles))
  })
  limits <- range(unlist(lapply(samples, min, Inf)), fences, x[[by]], finite = TRUE)
  limits <- pmax(0, limits + c(-1, 1) * max(diff(limits) / 25, limits[2] / 1000, 1e-3))
  limits[1] <- limits[1] * (limits[1] > limits[2] / 2)
  n_beyond <- sum(unlist(samples) > limits[2])
  list(
    time = x[[by]],
    low = pmax(x[[by]] - reach, limits[1]),
    high = pmin(x[[by]] + reach, limits[2]),
    samples = lapply(samples, function(times) times[times <= limits[2]]),
    verdict = as.character(x$verdict),
    ratio = if (by == attr(x, "by")) x$ratio,
    limits = limits,
    axis = c(gputime = "GPU time", walltime = "Wall time")[[by]],
    title = sub("[.]$", "", bench_headline(x)),
    note = paste(
      "Dots are runs. Marks are typical times, with their 99% intervals.",
      if (n_beyond > 0) sprintf("Off the scale: %s.", count_of(n_beyond, "slower run"))
    )
  )
}

# Returns list(value, case, offset) for the dots. They are spread without drawing random numbers.
sample_dots <- function(samples) {
  most_dots <- 300
  samples <- lapply(samples, function(times) {
    sort(times)[round(seq(1, length(times), length.out = min(length(times), most_dots)))]
  })
  golden_ratio <- (1 + sqrt(5)) / 2
  list(
    value = unlist(samples),
    case = rep(seq_along(samples), lengths(samples)),
    offset = (sequence(lengths(samples)) * golden_ratio) %% 1 - 0.5
  )
}

draw_dots <- function(x, y, colour, size) {
  graphics::points(x, y, pch = 16, cex = size, col = colour)
}

draw_intervals <- function(x0, y0, x1, y1, colour) {
  graphics::segments(x0, y0, x1, y1, col = colour, lwd = 3, lend = "butt")
}

draw_bench_rows <- function(cases, labels, n, main) {
  rows <- sort(utils::head(order(cases$time), rows_that_fit(n)))
  is_compared <- !is.null(cases$ratio) & !cases$verdict %in% c("fastest", "failed")
  times <- ifelse(cases$verdict == "failed", "failed", format_time(cases$time))
  ratios <- sprintf(", %s\u00d7, %s", format_ratio(cases$ratio %||% 1), cases$verdict)
  figures <- paste0(times, ifelse(is_compared, ratios, ""))[rows]
  layout <- new_layout(
    cases$title,
    main,
    notes = c(cases$note, hidden_note(length(labels), length(rows), "fastest")),
    left = max(text_width(labels[rows])),
    right = max(text_width(figures)),
    tallest = 4.5 * line_height() * length(rows)
  )
  y <- seq_along(rows)
  open_plot(layout, cases$limits, c(length(rows), 0) + 0.5)
  draw_x_axis(duration_ticks(cases$limits, cases$axis))
  draw_row_labels(y, labels[rows])
  dots <- sample_dots(cases$samples[rows])
  draw_dots(dots$value, dots$case + 0.6 * dots$offset, paler(series_colours[1], 0.5), 0.6)
  draw_intervals(cases$low[rows], y, cases$high[rows], y, ink[["text"]])
  graphics::segments(cases$time[rows], y - 0.35, y1 = y + 0.35, lwd = 2, col = ink[["text"]])
  draw_figures(cases$limits[2], y, figures)
}

# Each row's place `at` on the axis of the `parameter`th key, and the label of its `series`.
bench_series <- function(keys, parameter) {
  values <- keys[[parameter]]
  labels <- format_grid_values(values)
  at <- match(labels, unique(labels))
  if (is.numeric(values) && all(is.finite(values))) {
    unevenness <- function(places) max(diff(places)) / min(diff(places))
    distinct <- sort(unique(values))
    is_geometric <- distinct[1] > 0 && unevenness(log(distinct)) < unevenness(distinct)
    at <- if (is_geometric) log(values) else values
  }
  marked <- which(!duplicated(at))
  marked <- marked[order(at[marked])]
  list(
    at = at,
    ticks = list(at = at[marked], labels = labels[marked], title = names(keys)[parameter]),
    series = case_labels(keys[-parameter])
  )
}

draw_bench_grid <- function(cases, places, n, main) {
  all_series <- unique(places$series[order(cases$time)])
  series <- intersect(places$series, utils::head(all_series, min(n, length(series_colours))))
  best <- which(cases$verdict == "fastest")
  n_failed <- sum(cases$verdict == "failed")
  ticks <- duration_ticks(cases$limits)
  layout <- new_layout(
    cases$title,
    main,
    bind_tables(list(new_legend(series, series_colours), new_legend("fastest", ink[["text"]], 5))),
    c(
      paste0(cases$axis, ". ", cases$note),
      if (n_failed > 0) sprintf("%s could not run.", count_of(n_failed, "point")),
      hidden_note(length(all_series), length(series), "fastest lines")
    ),
    left = max(text_width(ticks$labels))
  )
  extent <- range(places$at)
  step <- min(diff(places$ticks$at), diff(extent) / 4)
  open_plot(layout, extent + c(-1, 1) * max(step / 2, diff(extent) / 50), cases$limits)
  draw_x_axis(places$ticks)
  draw_y_axis(ticks)
  for (i in seq_along(series)) {
    rows <- which(places$series == series[i])
    rows <- rows[order(places$at[rows])]
    at <- places$at[rows]
    colour <- series_colours[i]
    dots <- sample_dots(cases$samples[rows])
    draw_dots(at[dots$case] + step / 4 * dots$offset, dots$value, paler(colour), 0.5)
    graphics::lines(at, cases$time[rows], col = colour, lwd = 1.5)
    draw_intervals(at, cases$low[rows], at, cases$high[rows], colour)
    graphics::points(at, cases$time[rows], pch = 19, col = colour)
  }
  graphics::points(places$at[best], cases$time[best], pch = 5, cex = 2, lwd = 2, col = ink["text"])
}
