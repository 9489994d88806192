# Arrays in device memory and in pinned host memory. Each is a handle with a `layout`.

copiers <- c(device = "copyToDevice", pinned = "copyToPinned")

is_device_array <- function(x) {
  inherits(x, "CUDADeviceArray")
}

is_pinned_array <- function(x) {
  inherits(x, "CUDAPinnedArray")
}

# NULL for anything else.
array_kind <- function(x) {
  if (is_device_array(x)) {
    "device"
  } else if (is_pinned_array(x)) {
    "pinned"
  }
}

# What turns an array's bytes back into an R vector like x.
array_layout <- function(x, type) {
  shape <- attributes(x)[intersect(c("dim", "dimnames", "names"), names(attributes(x)))]
  mode <- if (is.raw(x) || is.complex(x)) typeof(x) else element_types[[type]]$mode
  list(type = type, mode = mode, length = length(x), attributes = shape)
}

layout_bytes <- function(layout) {
  size <- element_types[[layout$type]]$size
  layout$length * switch(layout$mode, raw = 1, complex = 2 * size, size)
}

format_element <- function(layout) {
  spelling <- c_spelling(layout$type)
  switch(layout$mode, raw = "raw", complex = paste("complex", spelling), spelling)
}

# Allocates in the context of the handle `beside`, or else in the current one.
new_device_array <- function(layout, beside = NULL) {
  size <- layout_bytes(layout)
  memory <- collecting_if_full(function(is_last) .Call(rcuda_c_allocate, size, beside, is_last))
  structure(memory, layout = layout, class = "CUDADeviceArray")
}

new_pinned_array <- function(layout) {
  size <- layout_bytes(layout)
  cuGetContext()
  collect_before_pinning(size)
  memory <- collecting_if_full(function(is_last) .Call(rcuda_c_pinned_allocate, size, is_last))
  structure(memory, layout = layout, class = "CUDAPinnedArray")
}

# `allocate(is_last)` returns NULL if there is no room, or on its last try raises the error.
collecting_if_full <- function(allocate) {
  memory <- allocate(FALSE)
  if (is.null(memory)) {
    gc(verbose = FALSE)
    memory <- allocate(TRUE)
  }
  memory
}

# R's collector does not count pinned memory, and the system may kill R before pinning fails.
collect_before_pinning <- function(size, every_bytes = 2^30) {
  the$pinned_bytes <- sum(the$pinned_bytes, size)
  if (the$pinned_bytes > every_bytes) {
    gc(verbose = FALSE)
    the$pinned_bytes <- size
  }
}

#' @export
`[.CUDADeviceArray` <- function(x, ...) {
  copyFromDevice(x)[...]
}

#' @export
`[.CUDAPinnedArray` <- function(x, ...) {
  context_of(x, "The pinned array")
  layout <- attr(x, "layout")
  values <- .Call(rcuda_c_pinned_read, x, layout$type, layout$mode)
  attributes(values) <- layout$attributes
  values[...]
}

#' @export
length.CUDADeviceArray <- function(x) {
  attr(x, "layout")$length
}

#' @export
length.CUDAPinnedArray <- length.CUDADeviceArray

#' @export
dim.CUDADeviceArray <- function(x) {
  attr(x, "layout")$attributes[["dim"]]
}

#' @export
dim.CUDAPinnedArray <- dim.CUDADeviceArray

#' @export
print.CUDADeviceArray <- function(x, ...) {
  shape <- paste(format_count(dim(x) %||% length(x)), collapse = " x ")
  element <- format_element(attr(x, "layout"))
  writeLines(sprintf("<CUDA %s array: %s %s>", array_kind(x), shape, element))
  invisible(x)
}

#' @export
print.CUDAPinnedArray <- print.CUDADeviceArray

#' @export
`[<-.CUDADeviceArray` <- function(x, ..., value) {
  kind <- array_kind(x)
  stop_rcuda(
    "unsupported",
    sprintf("A %s array cannot be assigned to.", kind),
    sprintf("Overwrite all of it with %s(values, to = array).", copiers[[kind]])
  )
}

#' @export
`[<-.CUDAPinnedArray` <- `[<-.CUDADeviceArray`
