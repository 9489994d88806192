#' Keep data on the device
#'
#' `copyToDevice()` copies a vector, matrix or array to the device, where it stays for any number of
#' [.cuda()] calls. `copyFromDevice(p)` and `p[]` copy it back, with its shape and names.
#'
#' The memory is freed when R collects the object. When the device is full, RCUDA runs the collector
#' and tries once more.
#'
#' A float keeps about 7 digits, and turns `NA` into `NaN`. Whole types refuse `NA`, fractions and
#' values out of range. 64-bit integers come back as doubles, exact up to 2^53.
#'
#' @param x A numeric, logical, complex or raw vector.
#' @param type The C type of an element, such as `"float"`, `"double"`, `"int"`, `"unsigned char"` or
#'   `"size_t"`. By default integers and logicals go as `"int"`, raw vectors as they are, and doubles
#'   as `"float"` unless the option `CUDA.useDouble` is `TRUE`. A complex number is two elements.
#' @param p A device array.
#' @return `copyToDevice()` returns a device array, which has a `length()` and a `dim()`.
#'   `copyFromDevice()` returns an R vector.
#' @export
#' @examples
#' if (getNumDevices() > 0) {
#'   p <- copyToDevice(matrix(1:6 / 7, 2), type = "double")
#'   print(p)
#'   p[]
#' }
copyToDevice <- function(x, type = NULL) {
  if (!is_device_vector(x)) {
    stop_argument("x", "a numeric, logical, complex or raw vector", x)
  }
  element <- if (is.null(type)) {
    default_type(x, getOption("CUDA.useDouble", NA))
  } else if (is_string(type)) {
    element_type_of(type)
  }
  if (!is_string(element) || (is.complex(x) && !element %in% c("float", "double"))) {
    stop_argument("type", "a C type that suits `x`, such as 'float', 'double' or 'int'", type)
  }
  bytes <- as_bytes(x, element, "`x`")
  cuGetContext()
  upload(bytes, array_layout(x, element))
}

#' @rdname copyToDevice
#' @export
copyFromDevice <- function(p) {
  if (!is_device_array(p)) {
    stop_argument("p", "a device array, as copyToDevice() returns", p)
  }
  context_of(p, "The device array")
  layout <- attr(p, "layout")
  x <- .Call(rcuda_c_copy_out, p)
  if (layout$mode != "raw") {
    x <- .Call(rcuda_c_decode, x, layout$type, layout$mode)
  }
  attributes(x) <- layout$attributes
  x
}

is_device_array <- function(x) {
  inherits(x, "CUDADeviceArray")
}

# What turns the device's bytes back into an R vector like x.
array_layout <- function(x, type) {
  shape <- attributes(x)[intersect(c("dim", "dimnames", "names"), names(attributes(x)))]
  mode <- if (is.raw(x) || is.complex(x)) typeof(x) else element_types[[type]]$mode
  list(type = type, mode = mode, length = length(x), attributes = shape)
}

# Allocates in the context of the handle `beside`, or else in the current one.
upload <- function(bytes, layout, beside = NULL) {
  memory <- .Call(rcuda_c_allocate, length(bytes), beside, FALSE)
  if (is.null(memory)) {
    gc(verbose = FALSE)
    memory <- .Call(rcuda_c_allocate, length(bytes), beside, TRUE)
  }
  .Call(rcuda_c_copy_in, memory, bytes)
  structure(memory, layout = layout, class = "CUDADeviceArray")
}

#' @export
`[.CUDADeviceArray` <- function(x, ...) {
  copyFromDevice(x)[...]
}

#' @export
length.CUDADeviceArray <- function(x) {
  attr(x, "layout")$length
}

#' @export
dim.CUDADeviceArray <- function(x) {
  attr(x, "layout")$attributes[["dim"]]
}

#' @export
print.CUDADeviceArray <- function(x, ...) {
  layout <- attr(x, "layout")
  shape <- paste(format_count(dim(x) %||% length(x)), collapse = " x ")
  element <- switch(
    layout$mode,
    raw = "raw",
    complex = paste("complex", layout$type),
    c_spelling(layout$type)
  )
  writeLines(sprintf("<CUDA device array: %s %s>", shape, element))
  invisible(x)
}

#' @export
`[<-.CUDADeviceArray` <- function(x, ..., value) {
  stop_rcuda(
    "unsupported",
    "A device array cannot be assigned to.",
    "Make a new one with copyToDevice()."
  )
}
