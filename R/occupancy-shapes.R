# Launch shapes and their occupancy. Shapes are a data frame of `shape_columns`, after a `name` if
# they have one. Its attribute `limits` has the architectures, by default `architectures`, and
# `most_threads` has kernels' own limits on a block, by their names.

shape_columns <- c("blockDim", "registers", "sharedMemBytes", "computeCapability")
occupancy_columns <- c("occupancy", "blocksPerSM", "limiter", "bestBlockDim", "bestOccupancy")
limiters <- c("warps", "blocks", "registers", "shared memory")

limits_of <- function(shapes) {
  attr(shapes, "limits", exact = TRUE) %||% architectures
}

# The occupancy of `shapes`, which may be rows of a result, with the columns in `...` replaced. One
# row is recycled, so occupancy_if(row, blockDim = seq(32, 1024, 32)) is a curve. It checks nothing,
# and gives NA where anything is unknown.
occupancy_if <- function(shapes, ...) {
  changes <- list(...)
  columns <- as.list(shapes)[intersect(c("name", shape_columns), names(shapes))]
  columns[names(changes)] <- changes
  n_rows <- if (all(lengths(columns) > 0)) max(lengths(columns)) else 0L
  columns <- with_columns(new_table(list(), n_rows), columns)
  # Other registers mean another compilation, which has a limit of its own.
  most_threads <- if (is.null(changes$registers)) attr(shapes, "most_threads", exact = TRUE)
  structure(
    new_table(c(columns, occupancy_figures(columns, limits_of(shapes), most_threads)), n_rows),
    limits = limits_of(shapes),
    most_threads = most_threads
  )
}

# A profile has millions of launches but few shapes, so each shape is worked out once.
occupancy_figures <- function(shapes, limits, most_threads) {
  keys <- list(
    architecture = match(shapes$computeCapability, limits$computeCapability),
    threads = shapes$blockDim,
    registers = shapes$registers,
    shared = shapes$sharedMemBytes
  )
  if (!is.null(most_threads)) {
    keys$most_threads <- c(most_threads, 0L)[match(
      shapes$name,
      names(most_threads),
      length(most_threads) + 1L
    )]
  }
  group <- group_numbers(keys)
  firsts <- first_of_groups(group)
  distinct <- with_columns(take_rows(keys, firsts), list(most_threads = 0L))
  is_known <- Reduce(`&`, lapply(distinct, `>=`, 0), distinct$threads > 0) %in% TRUE
  distinct <- take_rows(distinct, is_known)

  sizes <- lapply(distinct[-1], function(size) as.integer(pmin(size, .Machine$integer.max)))
  sm <- limits_matrix(limits)[, distinct$architecture, drop = FALSE]
  figures <- .Call(rcuda_c_occupancy, sm, do.call(rbind, sizes))
  figures$limiter <- factor(figures$limiter, seq_along(limiters), limiters)
  take_rows(figures, match(seq_along(firsts), which(is_known))[group])
}

# `rows` are operations of `x`, here and below.
is_from_torch <- function(x, rows = x) {
  runs <- table_of(x, "runs")
  rows$run %in% runs$run[runs$source %in% "torch.profiler"]
}

# Shared memory that was not recorded is unknown, not 0: it may be the very limiter. But
# torch.profiler has the sum of both kinds as the static one.
profile_shapes <- function(x, rows = x) {
  column <- function(name) as_amounts(rows[[name]] %||% rep(NA, nrow(rows)))
  dynamic <- column("dynsmemperblock")
  dynamic[is.na(dynamic) & is_from_torch(x, rows)] <- 0
  devices <- table_of(x, "devices")
  shapes <- list(
    name = rows$name,
    blockDim = as.double(column("threadblocksizeX")) *
      column("threadblocksizeY") *
      column("threadblocksizeZ"),
    registers = column("regperthread"),
    sharedMemBytes = as.double(column("stasmemperblock")) + dynamic,
    computeCapability = capabilities_of(devices)[device_rows(x, rows)]
  )
  structure(new_table(only_for_kernels(shapes, rows)), limits = limits_with(devices))
}

only_for_kernels <- function(columns, x) {
  others <- which(!x$kind %in% "kernel")
  blanked <- intersect(shape_columns, names(columns))
  columns[blanked] <- lapply(columns[blanked], replace, others, NA)
  columns
}

# As cudaOccupancy(x) for a profile, with the number of SMs. It never fails:
# what the profile does not tell is NA.
launch_occupancy <- function(x, rows = x) {
  launches <- occupancy_if(profile_shapes(x, rows))
  sm_counts <- as_amounts(table_of(x, "devices")[["multiProcessorCount"]])
  launches$multiProcessorCount <- sm_counts[device_rows(x, rows)]
  launches
}
