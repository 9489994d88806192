#' @rdname plot.CUDAIdleTime
#' @export
plot.CUDAOccupancy <- function(x, n = 4, main = NULL, ...) {
  plot_result(x, n, main, ..., is_intact = is_intact_occupancy(x), draw = draw_occupancy)
}

block_sizes <- seq(32, 1024, 32)

# There is a curve for each kernel with its registers and shared memory. Returns the distinct
# launches in `x`, lowest first, each with the number of its `curve`.
curve_launches <- function(x) {
  keys <- setdiff(intersect(c("name", shape_columns), names(x)), "blockDim")
  rows <- which(!is.na(x$occupancy) & !duplicated(group_numbers(.subset(x, c(keys, "blockDim")))))
  launches <- take_rows(x, rows[order(x$occupancy[rows])])
  with_columns(launches, list(curve = group_numbers(launches[keys])))
}

# The occupancy at each of `block_sizes`, for one launch of `x`.
occupancy_curve <- function(launch, x) {
  shape <- structure(launch, limits = limits_of(x), most_threads = attr(x, "most_threads"))
  occupancy_if(shape, blockDim = block_sizes)$occupancy
}

draw_occupancy <- function(x, n, main) {
  if (all(is.na(x$occupancy))) {
    return(draw_nothing("No launches whose occupancy is known.", main))
  }
  every <- curve_launches(x)
  launches <- take_rows(every, utils::head(order(every$curve), sum(every$curve <= n)))
  firsts <- take_rows(launches, first_of_groups(launches$curve))
  colours <- rep_len(series_colours, nrow(firsts))
  legend <- rbind(
    new_legend(curve_labels(firsts), colours),
    new_legend(c("current size", "best size"), ink[["text"]], c(19, 5))
  )
  notes <- c(
    if (nrow(launches) == 1) occupancy_sentence(launches),
    hidden_note(max(every$curve), nrow(firsts), "lowest")
  )
  xlim <- c(0, 1.02 * max(block_sizes, launches$blockDim))
  threads <- 128 * 0:8 * ceiling(max(launches$blockDim) / 1024)
  x_ticks <- whole_ticks(xlim, "Threads in a block", threads)
  y_ticks <- list(limits = c(0, 1.05), at = 0:4 / 4, labels = format_share(0:4 / 4, 0L))
  open_axes(occupancy_title(firsts), main, legend, notes, x_ticks, y_ticks)
  for (i in rev(firsts$curve)) {
    occupancy <- occupancy_curve(firsts[i, ], x)
    graphics::lines(block_sizes, occupancy, col = colours[i], lwd = 2, lty = i)
  }
  best <- firsts[c("bestBlockDim", "bestOccupancy")]
  graphics::points(best, pch = 5, col = colours, cex = 2, lwd = 2)
  current <- launches[c("blockDim", "occupancy")]
  graphics::points(current, pch = 21, bg = colours[launches$curve], col = "white", cex = 1.7)
}

curve_labels <- function(shapes) {
  paste0(
    if ("name" %in% names(shapes)) paste0(short_names(shapes$name), ": "),
    sprintf("%s registers", format_count(shapes$registers)),
    ifelse(
      shapes$sharedMemBytes > 0,
      sprintf(", %s shared", format_bytes(shapes$sharedMemBytes)),
      ""
    ),
    if (length(unique(shapes$computeCapability)) > 1) paste(" on", shapes$computeCapability)
  )
}

occupancy_sentence <- function(launch) {
  gives <- function(threads, occupancy) {
    sprintf("Blocks of %s give %s", format_count(threads), format_share(occupancy, 0L))
  }
  paste0(
    gives(launch$blockDim, launch$occupancy),
    if (launch$occupancy < 1) paste(", limited by", launch$limiter),
    if (isTRUE(launch$bestOccupancy > launch$occupancy)) {
      paste0(". ", gives(launch$bestBlockDim, launch$bestOccupancy))
    },
    "."
  )
}
