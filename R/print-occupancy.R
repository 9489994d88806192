#' @export
print.CUDAOccupancy <- function(x, n = 20, width = cli::console_width(), ...) {
  if (!is_intact_occupancy(x)) {
    return(NextMethod())
  }
  writeLines(format_occupancy(x, n, width))
  invisible(x)
}

# With columns added, changed or taken away, it is only a data frame.
is_intact_occupancy <- function(x) {
  columns <- c(shape_columns, occupancy_columns)
  (identical(names(x), columns) || identical(names(x), c("name", columns))) &&
    all(vapply(.subset(x, setdiff(columns, c("computeCapability", "limiter"))), is.numeric, NA))
}

occupancy_title <- function(x) {
  capabilities <- setdiff(x$computeCapability, NA)
  capability <- if (length(capabilities) == 1) paste(" on compute capability", capabilities)
  paste0("Theoretical occupancy", capability)
}

format_occupancy <- function(x, n, width) {
  rows <- first_rows(x, n)
  if (nrow(x) == 0) {
    return("No launches.")
  }
  text <- function(values) known_or(as.character(values), "")
  best <- sprintf("%s (%s)", format_count(rows$bestBlockDim), format_share(rows$bestOccupancy, 0L))
  cells <- list(
    name = text(rows[["name"]]),
    capability = if (length(setdiff(x$computeCapability, NA)) > 1) text(rows$computeCapability),
    threads = format_count(rows$blockDim),
    regs = format_count(rows$registers),
    shared = format_bytes(rows$sharedMemBytes),
    occupancy = format_share(rows$occupancy),
    limiter = text(rows$limiter),
    best = replace(best, is.na(rows$bestBlockDim), ""),
    "blocks/SM" = format_count(rows$blocksPerSM)
  )
  c(
    occupancy_title(x),
    format_table(cells, if ("name" %in% names(x)) "name" else "limiter", width, fit_kernel_names),
    format_hidden_rows(nrow(x), nrow(rows))
  )
}
