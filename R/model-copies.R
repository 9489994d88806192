# Which way a copy went, whichever tool named it.

# CUPTI's letters for the two ends, such as "HtoD": host, device, array or peer. NA if the name has none.
copy_routes <- function(methods) {
  end <- "([HDAP])(?:ost|evice|rray|eer)?"
  pattern <- sprintf("(?:\\b|co?py)%1$s[- ]?to[- ]?%1$s(?:async)?(?![a-z])", end)
  map_distinct(as.character(methods), function(methods) {
    ends <- lapply(captures(pattern, as_utf8(methods)), toupper)
    replace(paste0(ends[[1]], "to", ends[[2]], recycle0 = TRUE), is.na(ends[[1]]), NA)
  })
}

# As in column `memtransferdir`: 1 is to the device, 2 to the host and 3 on or between devices. The
# name decides where it can, and otherwise what the log `stated`.
copy_directions <- function(methods, stated = NULL) {
  directions <- map_distinct(as.character(methods), function(methods) {
    routes <- copy_routes(methods)
    c(3L, 1L, 2L, NA)[1 + startsWith(routes, "H") + 2 * endsWith(routes, "H")]
  })
  known_or(directions, match(stated %||% NA, 1:3))
}

# The driver moves unified memory by itself, so the program did not ask for such a copy.
is_migration <- function(methods) {
  map_distinct(as.character(methods), function(methods) grepl("Unified", methods, useBytes = TRUE))
}
