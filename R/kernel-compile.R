compile_source <- function(source, filename, options) {
  compiled <- run_nvrtc(source, filename, options)
  if (!is.null(compiled$failure)) {
    log <- trimws(as_text(compiled$log))
    stop_rcuda(
      "parse",
      sprintf("Cannot compile %s (%s):", quoted(filename), compiled$failure),
      log,
      file = filename,
      line = as.double(match_groups(log, "\\(([0-9]+)\\): (?:catastrophic )?error")[1]),
      log = log
    )
  }
  ptx <- with_source_kept(as_text(compiled$ptx), source, filename)
  list(
    image = if (length(compiled$cubin) > 0) compiled$cubin else compiled$ptx,
    ptx = ptx,
    source = source,
    types = unmangled_types(ptx, source, filename, options)
  )
}

# Hot lines are shown with their text as it was compiled. Code that is no file gets a name of its own.
# A file may be edited and loaded again, so its name gets its version's number, as in k.cu<2>.
with_source_kept <- function(ptx, source, filename) {
  paths <- match_groups(ptx, "(?m)^\\s*[.]file\\s+\\d+\\s+\"([^\"]*)")[, 1]
  own_paths <- normalizePath(c(filename, file.path(getwd(), filename)), mustWork = FALSE)
  is_file <- filename != "code" || file.exists(filename)
  the$sources <- the$sources %||% list()
  for (path in paths[normalizePath(paths, mustWork = FALSE) %in% own_paths]) {
    owner <- if (is_file) path else "<code>"
    the$sources[[owner]] <- union(the$sources[[owner]], source)
    version <- match(source, the$sources[[owner]])
    name <- if (is_file) sprintf("%s<%d>", path, version) else sprintf("<code %d>", version)
    ptx <- sub(sprintf("\"%s\"", path), sprintf("\"%s\"", name), ptx, fixed = TRUE)
    # A module that is loaded from its cubin has the plain name.
    for (each in c(name, if (is_file) path)) {
      .Call(rcuda_c_remember_source, each, source)
    }
  }
  ptx
}

run_nvrtc <- function(source, filename, options) {
  capability <- getDeviceProperties(cuGetContext()$device)$computeCapability
  includes <- existing(c(
    dirname(filename),
    system.file("include", package = "RCUDA"),
    toolkit_includes(load_library("nvrtc")$path)
  ))
  # Debugging information has the lines too, and NVRTC refuses an option given twice.
  if (!any(options %in% c("-lineinfo", "--generate-line-info", "-G", "--device-debug"))) {
    options <- c(options, "--generate-line-info")
  }
  has_target <- any(grepl("^(-arch|--gpu-architecture)", options))
  architecture <- as.integer(if (has_target) NA else sub(".", "", capability, fixed = TRUE))
  .Call(rcuda_c_compile, source, filename, c(options, paste0("-I", includes)), architecture)
}

ptx_symbols <- function(ptx) {
  names(.Call(rcuda_c_ptx_signatures, ptx))
}

as_text <- function(bytes) {
  as_valid_utf8(rawToChar(bytes[bytes != 0]))
}

# The parameter lists of the extern "C" kernels, by symbol. Only the compiler knows them after macros
# and typedefs, so it is given a second kernel for each, whose mangled name spells the first one's type.
unmangled_types <- function(ptx, source, filename, options) {
  symbols <- grep("^_Z", ptx_symbols(ptx), value = TRUE, invert = TRUE)
  if (length(symbols) == 0) {
    return(list())
  }
  probes <- sprintf("\n__global__ void rcuda_type_of_%s(decltype(&%s)) {}", symbols, symbols)
  compiled <- run_nvrtc(paste(c(source, probes), collapse = ""), filename, options)
  probed <- demangle(ptx_symbols(as_text(compiled$ptx)))
  found <- match(paste0("rcuda_type_of_", symbols), probed$name)
  types <- sub("^void \\(\\*\\)\\((.*)\\)$", "\\1", probed$parameters[found])
  as.list(structure(types, names = symbols)[!is.na(found)])
}

# The headers that came with this NVRTC, for cuda_fp16.h and the like.
toolkit_includes <- function(nvrtc_path) {
  # Debian's libraries are one folder deeper, in /usr/lib/x86_64-linux-gnu.
  folder <- sub("/[^/]+-linux-gnu$", "", dirname(normalizePath(nvrtc_path, mustWork = FALSE)))
  root <- dirname(folder)
  find_in(root, c("include", "include/cccl", "../cuda_runtime/include", "nvidia/*/include"))
}
