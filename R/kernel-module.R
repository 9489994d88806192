#' Load CUDA kernels
#'
#' Loads PTX, a cubin or a fatbin, or compiles CUDA source with NVRTC. The kind is told from the
#' content. `names(m)` lists the kernels and `m$name` is one, for [.cuda()]. A C++ kernel goes by its
#' readable name, such as `"scale<float>"`, or by its mangled one if it is overloaded.
#'
#' A kernel's parameter types come from the compiler or its mangled name, and their names from its
#' source. For a compiled module the source is a `.cu` file of the same name beside it. RCUDA does
#' not run the preprocessor on that file, so it follows a simple `typedef` only if there is no `#if`.
#' Print the module to see what it knows.
#'
#' Source is compiled with line information, and can include `rcuda.h`: see [cudaTimers()]. Each
#' kernel from source or PTX is loaded with a hidden twin, which runs in its place only under the
#' profiler's option `blocktimes`.
#'
#' Listing the kernels of a cubin or fatbin needs a CUDA 12.4 driver. With an older one, only
#' `extern "C"` kernels are found, from the source beside the file.
#'
#' @param filename The file's name.
#' @param code CUDA source or PTX, as lines of text, in place of a file.
#' @param ... Options for NVRTC, under any name: `options = c("-DTILE=16", "--use_fast_math")`.
#' @return A module. `attr(m, "ptx")` is its PTX, unless it came from a cubin or fatbin. A failed
#'   compilation is an error of class `rcuda_parse` that shows the compiler's log.
#' @export
#' @examples
#' if (getNumDevices() > 0) {
#'   m <- loadModule(code = "
#'     __global__ void twice(double *x, int n) {
#'       int i = blockIdx.x * blockDim.x + threadIdx.x;
#'       if (i < n) x[i] *= 2;
#'     }")
#'   print(m)
#'   .cuda(m$twice, c(1, 2, 3), 3L, gridBy = 3)
#' }
loadModule <- function(filename, code = NULL, ...) {
  if (missing(filename) == is.null(code)) {
    stop_rcuda(
      "argument",
      "Exactly one of `filename` and `code` is needed.",
      "Give compiler options by a name, as in loadModule(file, options = \"-DTILE=16\")."
    )
  }
  if (is.null(code)) {
    check_path(filename)
    check_readable(filename)
    filename <- path.expand(filename)
  } else {
    if (!is.character(code) || anyNA(code)) {
      stop_argument("code", "lines of text", code)
    }
    filename <- "code"
  }
  options <- unname(c(character(), ...))
  if (!is.character(options) || anyNA(options) || !all(startsWith(options, "-"))) {
    stop_argument("...", "compiler options, such as '-DTILE=16'", options)
  }

  module <- read_module(filename, code, options)
  cuGetContext()
  twinned <- load_with_twins(module$ptx, options)
  handle <- twinned$handle %||% .Call(rcuda_c_module_load, module$image, NA)
  if (is.null(module$ptx) || grepl("rcuda_timers", module$ptx, fixed = TRUE)) {
    .Call(rcuda_c_module_find_timers, handle)
  }
  declarations <- if (!is.null(module$source)) source_declarations(module$source)
  layouts <- kernel_layouts(handle, module$ptx, declarations, filename)
  for (symbol in names(module$types)) {
    layouts[[symbol]]$compiled_types <- module$types[[symbol]]
  }
  kernels <- new_kernels(handle, layouts, declarations)
  if (!is.null(module$ptx)) {
    attach_twins(kernels, twinned)
  }
  structure(kernels, ptx = module$ptx, class = "CUDAModule")
}

# Each kernel's machine layout, by its symbol.
kernel_layouts <- function(handle, ptx, declarations, filename) {
  if (!is.null(ptx)) {
    return(.Call(rcuda_c_ptx_signatures, ptx))
  }
  sizes <- .Call(rcuda_c_module_parameter_sizes, handle) %||%
    declared_layouts(handle, declarations, filename)
  lapply(sizes, function(size) list(size = size))
}

declared_layouts <- function(handle, declarations, filename) {
  sizes <- lapply(declarations[!duplicated(names(declarations))], vapply, declared_size, 1)
  is_usable <- function(symbol) {
    found <- tryCatch(.Call(rcuda_c_module_function, handle, symbol), rcuda_driver = identity)
    !inherits(found, "error") && !anyNA(sizes[[symbol]])
  }
  sizes <- sizes[Filter(is_usable, names(sizes))]
  if (length(sizes) == 0) {
    stop_rcuda(
      "unsupported",
      sprintf("A driver older than CUDA 12.4 cannot list the kernels of %s.", quoted(filename)),
      "Load its PTX or source, put its .cu file beside it, or update the driver."
    )
  }
  sizes
}

new_kernels <- function(handle, layouts, declarations) {
  symbols <- names(layouts)
  names <- readable_names(symbols)
  is_overloaded <- names %in% names[duplicated(names)]
  names[is_overloaded] <- symbols[is_overloaded]
  new_kernel <- function(name, symbol, layout) {
    parameters <- kernel_signature(symbol, layout, declarations)
    kernel <- list(
      name = name,
      symbol = symbol,
      module = handle,
      handle = .Call(rcuda_c_module_function, handle, symbol),
      parameters = parameters,
      resident = lapply(parameters, resident_parameter) # what C reads in place of `parameters`
    )
    structure(kernel, class = "CUDAKernel")
  }
  Map(new_kernel, names, symbols, layouts)
}

#' @export
`[[.CUDAModule` <- function(x, i, ...) {
  if (length(i) == 1 && is_whole(i, 1, length(x))) {
    return(.subset2(x, i))
  }
  if (!is_string(i)) {
    stop_argument("i", "a kernel's name or position", i)
  }
  kernel <- .subset2(x, i) %||% Find(function(kernel) kernel$symbol == i, unclass(x))
  kernel %||%
    stop_rcuda(
      "argument",
      sprintf("The module has no kernel %s.", quoted(i)),
      sprintf("Its kernels are: %s.", quoted_list(names(x)))
    )
}

#' @rawNamespace S3method("$", CUDAModule, get_kernel)
get_kernel <- function(x, name) {
  kernel <- .subset2(x, name)
  if (is.null(kernel)) x[[name]] else kernel # `%||%` would slow each launch in a loop
}

#' @export
print.CUDAModule <- function(x, ...) {
  writeLines(c(
    sprintf("<CUDA module with %s>", count_of(length(x), "kernel")),
    vapply(x, format_signature, "")
  ))
  invisible(x)
}

#' @export
print.CUDAKernel <- function(x, ...) {
  writeLines(sprintf("<CUDA kernel %s>", format_signature(x)))
  invisible(x)
}
