# An axis's ticks as list(limits, at, labels, title), at round numbers in readable units.

# Each of `units` is a thousand times the one before. The first has the length `unit` on the axis.
scaled_ticks <- function(limits, units, title = "", unit = 1) {
  at <- pretty(limits, 6)
  slack <- 1e-9 * diff(limits)
  at <- at[at >= limits[1] - slack & at <= limits[2] + slack]
  if (length(at) < 2) {
    at <- limits
  }
  power <- findInterval(max(abs(at)) / unit, 1000^seq_len(length(units) - 1))
  scaled <- at / unit / 1000^power
  decimals <- as.integer(max(0, ceiling(-log10(diff(scaled)[1]) - 1e-6)))
  labels <- paste0(sprintf("%.*f", decimals, scaled), units[power + 1])
  list(limits = limits, at = at, labels = replace(labels, at == 0, "0"), title = title)
}

duration_ticks <- function(limits, title = "") {
  scaled_ticks(limits, c(" ns", " \u00b5s", " ms", " s"), title, unit = 1e-3)
}

# A narrow view far into a run counts from a round time, since its labels would differ in few digits.
time_ticks <- function(limits) {
  if (diff(limits) > max(abs(limits)) / 1000) {
    return(duration_ticks(limits, "Time"))
  }
  step <- 10^ceiling(log10(diff(limits)))
  base <- floor(limits[1] / step) * step
  decimals <- as.integer(max(0, 6 - log10(step)))
  ticks <- duration_ticks(limits - base, sprintf("Time after %.*f s", decimals, base / 1e6))
  replace(ticks, c("limits", "at"), list(limits, ticks$at + base))
}

byte_ticks <- function(limits) {
  scaled_ticks(limits, c(" B", " kB", " MB", " GB", " TB"))
}

count_ticks <- function(limits) {
  scaled_ticks(limits, c("", "k", "M", "G", "T"))
}

# For things that are numbered, such as SMs.
whole_ticks <- function(limits, title = "", at = unique(round(pretty(limits, 8)))) {
  at <- at[at >= limits[1] & at <= limits[2]]
  list(limits = limits, at = at, labels = format_count(at), title = title)
}

# For an axis of logarithms to base 10.
decade_ticks <- function(limits, format, title = "") {
  at <- seq(ceiling(limits[1]), floor(limits[2]))
  list(limits = limits, at = at, labels = format(10^at), title = title)
}

# `xlim`, with what it leaves open taken from `extent`.
time_limits <- function(xlim, extent) {
  limits <- known_or(as.double(xlim %||% extent), extent)
  if (limits[1] < limits[2]) {
    return(limits)
  }
  if (anyNA(xlim[1])) limits[2] - c(1, 0) else limits[1] + c(0, 1)
}

# From 0 to a little over the greatest of `values`.
limits_from_zero <- function(values) {
  greatest <- max(0, values[is.finite(values)])
  c(0, if (greatest > 0) 1.04 * greatest else 1)
}
