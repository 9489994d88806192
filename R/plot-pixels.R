# Bins spans of time into columns of pixels. A span shows in every column that it touches, and its
# share of a column is the share of that column's probes, evenly spaced moments, that it covers.

probes_per_pixel <- 16

# Columns across `inches`: each at least a pixel of the device, and a line that can be seen on paper.
new_grid <- function(xlim, inches) {
  n <- max(1, floor(inches * columns_per_inch()))
  list(from = xlim[1], to = xlim[2], n = n, width = diff(xlim) / n)
}

columns_per_inch <- function() {
  dpi <- grDevices::dev.size("px")[1] / grDevices::dev.size("in")[1]
  dpi / ceiling(dpi / 150)
}

pixel_edges <- function(grid) {
  grid$from + grid$width * (0:grid$n)
}

# The probes, and one beyond each edge.
probe_times <- function(grid) {
  grid$from + grid$width / probes_per_pixel * (seq(0, grid$n * probes_per_pixel + 1) - 0.5)
}

# Keeps choose(table, duration, keys) of the operations, ranges and calls. Rows that differ in `keys`,
# of which the first is the run, are drawn in different lanes or colours.
thin_profile <- function(x, choose) {
  change_tables(x, function(table, name) {
    if (!name %in% c("operations", span_tables) || !is.numeric(table[["start"]])) {
      return(table)
    }
    keys <- .subset(
      table,
      intersect(c("run", "thread", "depth", "device", "streamid"), names(table))
    )
    if (name == "operations") {
      keys[c("thread", "depth")] <- NULL
      keys$category <- operation_categories(table)
    }
    extent <- schema_of(name)$time[2]
    take_rows(
      table,
      choose(table, if (extent == "end") table$end - table$start else table[[extent]], keys)
    )
  })
}

# A profile of some thousands of rows, whose spans look on this grid as those of `x` do.
visible_profile <- function(x, grid) {
  offsets <- run_offsets(x)[levels(run_factor(x))]
  as_codes <- function(key) if (typeof(key) == "integer") key else match(key, unique(key))
  thin_profile(x, function(table, duration, keys) {
    rows <- .Call(
      rcuda_c_visible_rows,
      as.double(table$start),
      as.double(duration %||% numeric(nrow(table))),
      lapply(keys, as_codes),
      as.double(grid$from - offsets),
      as.double(c(1 / grid$width, grid$n, probes_per_pixel))
    )
    # A run with no rows left would not be shown.
    if (anyNA(table$start)) sort(union(rows, which(!duplicated(table$run)))) else rows
  })
}

# How many of the intervals from cell `first` to cell `last` hold each of the cells 1 to `n`.
count_cover <- function(first, last, n) {
  is_seen <- last >= pmax(first, 1) & first <= n
  cumsum(tabulate(pmax(first[is_seen], 1), n) - tabulate(pmin(last[is_seen], n) + 1, n))
}

# For spans in view: the first and last column that each touches.
pixel_ranges <- function(spans, grid) {
  first <- pmin(floor((spans$start - grid$from) / grid$width) + 1, grid$n)
  list(first = first, last = pmax(first, ceiling((spans$end - grid$from) / grid$width)))
}

in_view <- function(spans, grid) {
  take_rows(spans, spans$start <= grid$to & (spans$end > grid$from | spans$start >= grid$from))
}

# Each column's share of time in `spans`, or NA where none touches it.
pixel_shares <- function(spans, grid) {
  probe <- function(times) floor((times - grid$from) * (probes_per_pixel / grid$width) + 0.5)
  covered <- count_cover(probe(spans$start) + 1, probe(spans$end), grid$n * probes_per_pixel) > 0
  touched <- pixel_ranges(spans, grid)
  shares <- colMeans(matrix(covered, probes_per_pixel))
  replace(shares, count_cover(touched$first, touched$last, grid$n) == 0, NA)
}

# A matrix of one lane's heights, from 0 to 1, with a row for each pixel and a column for each
# category. Those in `always_seen` have at least the height `least` wherever they are.
pixel_heights <- function(spans, grid, least, always_seen) {
  shares <- lapply(split(spans[c("start", "end")], spans$category, drop = TRUE), pixel_shares, grid)
  shares <- do.call(cbind, shares)
  floors <- !is.na(shares) & (colnames(shares) %in% always_seen)[col(shares)]
  shares[floors & vapply(seq_len(ncol(floors)), \(i) is_lone(floors[, i]), floors[, 1])] <- 1
  floors <- floors * pmin(least, 1 / pmax(1, rowSums(floors)))
  excess <- pmax(replace(shares, is.na(shares), 0) - floors, 0)
  floors + excess * pmin(1, (1 - rowSums(floors)) / pmax(rowSums(excess), 1e-9))
}

# A mark with few others near it would be overlooked if it were low.
is_lone <- function(is_marked) {
  reach <- 8
  at <- which(is_marked)
  count_cover(at - reach, at + reach, length(is_marked)) <= 3
}

# Fills each column from `base` to its `top`, where that is known. A polygon for each stretch leaves
# none of the seams that a PDF viewer shows between rectangles.
draw_columns <- function(grid, base, top, colour) {
  steps <- rle(replace(top, is.na(top), Inf))
  edges <- pixel_edges(grid)[cumsum(c(1, steps$lengths))]
  is_filled <- is.finite(steps$values)
  left <- edges[-length(edges)]
  right <- edges[-1]
  begins <- !c(FALSE, is_filled)[seq_along(is_filled)]
  ends <- !c(is_filled, FALSE)[-1]
  is_corner <- rbind(begins, TRUE, TRUE, ends, ends) & rep(is_filled, each = 5)
  x <- rbind(left, left, right, right, NA)[is_corner]
  y <- rbind(base, steps$values, steps$values, base, NA)[is_corner]
  graphics::polygon(x, y, col = colour, border = NA)
}

paler <- function(colours, strength = 0.4) {
  grDevices::rgb(t(255 - strength * (255 - grDevices::col2rgb(colours))), maxColorValue = 255)
}
