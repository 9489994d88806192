# Fills in what the command-line profiler's logs leave unsaid. Each run is one context.

old_log_mark <- "(CUDA|OPENCL)_PROFILE_LOG_VERSION"

complete_old_run <- function(run) {
  header <- run$header
  device <- header_values(header, "DEVICE", "([0-9]{1,9})\\s*(.*)")
  context <- header_values(header, "CONTEXT", "([0-9]{1,9})")
  operations <- with_columns(run$operations, required_columns[c("method", "gputime")])
  operations <- with_columns(
    with_old_starts(operations),
    list(
      kind = map_distinct(operations$method, old_kinds),
      device = as.integer(device[1]),
      context = as.integer(context[1]),
      id = seq_len(nrow(operations))
    )
  )

  ends <- if (!is_unknown(operations$start)) operations$start + operations$gputime
  last_end <- if_any_known(ends, max)
  run$tables$events <- new_table(list(event = c("start", "stop"), time = c(0, last_end)))
  if (length(device) > 0) {
    run$tables$devices <- new_table(list(device = as.integer(device[1]), name = device[2]))
  }
  run$operations <- without_placeholders(operations)
  run
}

# The groups of `pattern` in the first line with this key.
header_values <- function(header, key, pattern) {
  pattern <- sprintf("^#\\s*(?:CUDA|OPENCL)_%s\\s+%s", key, pattern)
  found <- regmatches(header, regexec(pattern, header, ignore.case = TRUE, perl = TRUE))
  as.character(Find(length, found))[-1]
}

# The driver's own fill kernels, such as memset32_post, count as memsets.
old_kinds <- function(method) {
  kinds <- rep("kernel", length(method))
  kinds[grepl("^memco?py", method, ignore.case = TRUE)] <- "memcpy"
  kinds[grepl("^memset", method, ignore.case = TRUE)] <- "memset"
  as_kinds(kinds)
}

# Unlike all(is.na()), it makes no vector as long as `numbers`.
is_unknown <- function(numbers) {
  length(which.max(numbers)) == 0
}

# The run's origin is its earliest GPU timestamp.
with_old_starts <- function(operations) {
  stamps <- intersect(c("gpustarttimestamp", "gpuendtimestamp"), names(operations))
  began <- operations[["gpustarttimestamp"]] %||%
    if (length(stamps) > 0) operations$gpuendtimestamp - round(1000 * operations$gputime)
  if (is_unknown(began)) {
    return(with_columns(operations, list(start = operations[["timestamp"]] %||% NA_real_)))
  }
  origin <- min(began, na.rm = TRUE)
  operations[stamps] <- lapply(operations[stamps], `-`, origin)
  with_columns(operations, list(start = (began - origin) / 1000))
}

# Visual Profiler fills cells that do not apply.
without_placeholders <- function(operations) {
  if ("localworkgroupsize" %in% names(operations)) {
    operations$localworkgroupsize[operations$localworkgroupsize < 0] <- NA
  }
  if ("memtransferhostmemtype" %in% names(operations)) {
    operations$memtransferhostmemtype[operations$kind != "memcpy"] <- NA
  }
  operations
}
