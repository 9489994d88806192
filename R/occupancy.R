#' How much of the GPU a launch can fill
#'
#' Theoretical occupancy is the share of a multiprocessor's (SM's) warps that a kernel can keep
#' resident. The more there are, the better the GPU hides its waits for memory. `cudaOccupancy()`
#' says what it is, what limits it and which block size raises it. Only a kernel needs a GPU.
#'
#' It knows every compute capability from 5.0 to 12.1. A device that a kernel is on, or that a
#' profile describes, supplies its own limits, so later ones work too.
#'
#' A shape that cannot launch has an occupancy of 0, and its limiter says why: too many threads
#' (`"warps"`), or more registers or shared memory than one block may have. A block may have all the
#' shared memory that a kernel can ask for, as it does in [.cuda()].
#'
#' The best block size has the highest occupancy with the same registers and the same shared memory
#' for each block. Of several, it is a multiple of 128 if one is, and then the nearest to 256: small
#' enough to spread a grid over the SMs. The highest occupancy is not always the fastest, so time it.
#'
#' A profile's column `occupancy` comes from the same code. It is lower only where the kernel gave
#' up shared memory for L1 cache, which a log does not hold and this function assumes it did not.
#' Neither counts the limits that clusters and named barriers add.
#'
#' @param x A kernel from [loadModule()], a profile, or `NULL` for plain numbers. The other arguments
#'   replace what `x` says, to ask what would happen. Each has one value or as many as the longest,
#'   and a profile has one for each row.
#' @param blockDim The threads in a block. Each number is a launch of its own, unlike in [.cuda()]:
#'   give a block of 16 by 16 as `256` or `list(c(16, 16))`. By default it is the profile's, or else
#'   the best.
#' @param registers The registers that each thread uses, as `nvcc --resource-usage` shows.
#' @param sharedMemBytes A block's shared memory. For a kernel it is the dynamic part, as in
#'   [.cuda()]; otherwise it is static and dynamic together. By default it is the profile's, or else
#'   0.
#' @param computeCapability Such as `"9.0"`, `9.0` or `"sm_90"`. By default it is that of the
#'   kernel's or the profile's device, and `"9.0"` for plain numbers.
#' @return A data frame of class `CUDAOccupancy`, with a row for each launch or each of the profile's
#'   rows. Copies, and launches of which something is unknown, have `NA`.
#'
#'   | column | meaning |
#'   |---|---|
#'   | `name` | the kernel's; plain numbers have none |
#'   | `blockDim`, `registers`, `computeCapability` | as above |
#'   | `sharedMemBytes` | static and dynamic together |
#'   | `occupancy` | from 0 to 1; a warp that is partly filled counts as whole |
#'   | `blocksPerSM` | the blocks that are resident on one SM at a time |
#'   | `limiter` | what the SM runs out of |
#'   | `bestBlockDim`, `bestOccupancy` | the best block size, `NA` if none can launch, and its occupancy |
#'
#'   `limiter` is a factor of `"warps"`, `"blocks"`, `"registers"` and `"shared memory"`. Where several
#'   allow as few blocks it is the first of these.
#' @export
#' @examples
#' cudaOccupancy(blockDim = c(32, 128, 1024), registers = 40, computeCapability = "9.0")
#' cudaOccupancy(blockDim = 256, registers = 32, sharedMemBytes = 20000, computeCapability = c(7.5, 8))
#'
#' info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
#' kernels <- info[info$kind == "kernel", ]
#' cudaOccupancy(kernels)
#' cudaOccupancy(kernels, registers = 96)
cudaOccupancy <- function(x = NULL, blockDim, registers, sharedMemBytes, computeCapability) {
  is_profile <- inherits(x, "CUDAProfileInfo")
  shapes <- if (is_profile) profile_shapes(x) else single_shape(x, !missing(registers))
  changes <- Filter(
    Negate(is.null),
    list(
      blockDim = if (!missing(blockDim)) as_thread_counts(blockDim),
      registers = if (!missing(registers)) as.integer(as_sizes(registers, "registers", 0)),
      sharedMemBytes = if (!missing(sharedMemBytes)) as_sizes(sharedMemBytes, "sharedMemBytes", 0),
      computeCapability = if (!missing(computeCapability)) {
        as_known_capability(computeCapability, limits_of(shapes))
      }
    )
  )
  check_same_lengths(c(x = nrow(shapes), lengths(changes)))
  result <- if (is_profile) {
    profile_occupancy(x, shapes, changes)
  } else {
    single_occupancy(shapes, changes)
  }
  class(result) <- c("CUDAOccupancy", "data.frame")
  result
}

# The method for a loaded kernel is with the code that needs a GPU.
single_shape <- function(x, has_registers) {
  UseMethod("single_shape")
}

single_shape.default <- function(x, has_registers) {
  example <- "Give plain numbers by name, as in cudaOccupancy(blockDim = 256, registers = 32)."
  if (!is.null(x)) {
    stop_argument("x", "a kernel, such as loadModule(file)$name, a profile or NULL", x, example)
  }
  if (!has_registers) {
    stop_rcuda("argument", "`registers` is needed without a kernel or a profile.", example)
  }
  new_table(list(
    blockDim = NA_real_,
    registers = NA_integer_,
    sharedMemBytes = 0,
    computeCapability = "9.0"
  ))
}

single_occupancy <- function(shape, changes) {
  changes$sharedMemBytes <- shape$sharedMemBytes + (changes$sharedMemBytes %||% 0)
  ask <- function(changes) do.call(occupancy_if, c(list(shape), changes))
  if (is.null(changes$blockDim)) {
    # Where no size can launch, the least shows why.
    best <- ask(c(changes, blockDim = 32))$bestBlockDim
    changes$blockDim <- as.double(replace(best, is.na(best), 32))
  }
  ask(changes)
}

profile_occupancy <- function(x, shapes, changes) {
  if (any(x$kind %in% "kernel")) {
    check_shape_columns(x, setdiff(shape_columns, names(changes)))
    if (is.null(changes$computeCapability)) check_architectures(shapes)
  }
  n_rows <- if (nrow(x) == 1) max(lengths(changes), 1L) else nrow(x)
  changes <- lapply(changes, function(values) {
    if (length(values) == 1) rep(values, n_rows) else values
  })
  kinds <- list(kind = rep_len(x$kind, n_rows))
  do.call(occupancy_if, c(list(shapes), only_for_kernels(changes, kinds)))
}

check_shape_columns <- function(x, arguments) {
  needs <- data.frame(
    argument = c("blockDim", "registers", "sharedMemBytes", "sharedMemBytes"),
    column = c("threadblocksizeX", "regperthread", "stasmemperblock", "dynsmemperblock")
  )
  present <- c(names(x), if (any(is_from_torch(x))) "dynsmemperblock")
  lacking <- needs[needs$argument %in% arguments & !needs$column %in% present, ]
  if (nrow(lacking) > 0) {
    stop_rcuda(
      "argument",
      sprintf("This profile has no column %s.", quoted_list(lacking$column)),
      sprintf(
        "Use profileCUDA() with %s in the config, or give %s.",
        quoted_list(options_giving(lacking$column)),
        toString(sprintf("`%s`", unique(lacking$argument)))
      )
    )
  }
}

check_architectures <- function(shapes) {
  capabilities <- setdiff(shapes$computeCapability, NA)
  if (length(capabilities) == 0) {
    stop_rcuda(
      "argument",
      "This profile does not say which architecture its kernels ran on.",
      "Give `computeCapability`, such as \"8.0\"."
    )
  }
  if (!any(capabilities %in% limits_of(shapes)$computeCapability)) {
    stop_unknown_capability(capabilities[1], "To ask about another GPU, give `computeCapability`:")
  }
}

as_sizes <- function(x, name, least) {
  is_all_na <- is.logical(x) && all(is.na(x))
  if (!is_all_na && !(is.numeric(x) && is.null(dim(x)) && is_whole(x[!is.na(x)], least))) {
    stop_argument(name, sprintf("a vector of whole numbers from %d", least), x)
  }
  as.double(x)
}

as_thread_counts <- function(blockDim) {
  if (!is.list(blockDim) || is.data.frame(blockDim)) {
    return(as_sizes(blockDim, "blockDim", 1))
  }
  vapply(unname(blockDim), function(sizes) prod(as_dimensions(sizes, "blockDim")), 1)
}

check_same_lengths <- function(sizes) {
  sizes <- sizes[sizes != 1]
  other <- match(TRUE, sizes != sizes[1])
  if (!is.na(other)) {
    stop_rcuda(
      "argument",
      sprintf(
        "`%s` has %s, but `%s` has %s.",
        names(sizes)[1],
        count_of(sizes[[1]], if (names(sizes)[1] == "x") "row" else "value"),
        names(sizes)[other],
        count_of(sizes[[other]], "value")
      ),
      "Give one value, or one for each launch. expand.grid() makes every combination."
    )
  }
}
