# What an SM holds, for each compute capability, under getDeviceProperties()'s names.

# After the capability's two numbers, these are the fields of rcuda_sm_limits, in order.
sm_limit_names <- c(
  "maxThreadsPerMultiProcessor",
  "maxBlocksPerMultiProcessor",
  "regsPerMultiprocessor",
  "sharedMemPerMultiprocessor",
  "reservedSharedMemPerBlock",
  "regsPerBlock",
  "sharedMemPerBlockOptin"
)

# Threads and blocks, then the rest in 1,024s. 10.1 is what CUDA 12 calls 11.0.
architectures <- local({
  limits <- utils::read.table(
    col.names = c("computeCapability", sm_limit_names),
    colClasses = c(computeCapability = "character"),
    text = "
       5.0  2048  32  64   64  0  64   48
       5.2  2048  32  64   96  0  64   48
       5.3  2048  32  64   64  0  32   48
       6.0  2048  32  64   64  0  64   48
       6.1  2048  32  64   96  0  64   48
       6.2  2048  32  64   64  0  32   48
       7.0  2048  32  64   96  0  64   96
       7.2  2048  32  64   96  0  64   96
       7.5  1024  16  64   64  0  64   64
       8.0  2048  32  64  164  1  64  163
       8.6  1536  16  64  100  1  64   99
       8.7  1536  16  64  164  1  64  163
       8.8  1536  16  64  100  1  64   99
       8.9  1536  24  64  100  1  64   99
       9.0  2048  32  64  228  1  64  227
      10.0  2048  32  64  228  1  64  227
      10.1  1536  24  64  228  1  64  227
      10.3  2048  32  64  228  1  64  227
      11.0  1536  24  64  228  1  64  227
      12.0  1536  24  64  100  1  64   99
      12.1  1536  24  64  100  1  64   99"
  )
  limits[-(1:3)] <- limits[-(1:3)] * 1024L
  limits
})

# `architectures`, with what the devices say of themselves first. Other tools' logs give only some
# limits, and 0 for those that their driver did not know.
limits_with <- function(devices) {
  capability <- capabilities_of(devices)
  usual <- take_rows(architectures, match(capability, architectures$computeCapability))
  own <- lapply(sm_limit_names, function(name) {
    value <- as_amounts(devices[[name]] %||% NA)
    is_credible <- value >= (name != "reservedSharedMemPerBlock") & value <= 2^24
    as.integer(ifelse(rep_len(is_credible %in% TRUE, length(capability)), value, usual[[name]]))
  })
  own <- new_table(c(list(computeCapability = capability), structure(own, names = sm_limit_names)))
  is_usable <- stats::complete.cases(own) & as.numeric(capability) >= 5
  limits <- bind_tables(list(take_rows(own, is_usable), architectures))
  take_rows(limits, !duplicated(limits$computeCapability))
}

capabilities_of <- function(devices) {
  as_capability(as.character(devices[["computeCapability"]]))
}

# As rcuda_c_occupancy() takes them: a column for each architecture.
limits_matrix <- function(limits) {
  version <- lapply(captures("^(\\d+)[.](\\d)$", limits$computeCapability), as.integer)
  do.call(rbind, unname(c(version, limits[sm_limit_names])))
}

# "9.0", from that, 9, "sm_90" or "compute_90a".
as_known_capability <- function(x, limits) {
  if (!is.character(x) && !is.numeric(x) && !is.factor(x)) {
    stop_argument("computeCapability", "such as \"9.0\", 9.0 or \"sm_90\"", x)
  }
  capability <- map_distinct(as.character(x), function(text) {
    as_capability(sub("^(sm|compute)_?([0-9]+)([0-9])[af]?$", "\\2.\\3", text, useBytes = TRUE))
  })
  is_unknown <- !is.na(x) & !capability %in% limits$computeCapability
  if (any(is_unknown)) {
    stop_unknown_capability(as.character(x[is_unknown][1]), "Give one of")
  }
  capability
}

stop_unknown_capability <- function(capability, cure_start) {
  stop_rcuda(
    "argument",
    sprintf("RCUDA does not know the limits of compute capability %s.", quoted(capability)),
    sprintf("%s %s.", cure_start, toString(architectures$computeCapability))
  )
}
