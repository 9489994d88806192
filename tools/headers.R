# Finds the CUDA and CUPTI headers. Source R/cuda-locate.R first, in the package's folder.

compiles <- function(flags) {
  r <- file.path(R.home("bin"), "R")
  compiler <- system2(r, c("CMD", "config", "CC"), stdout = TRUE)
  probe <- c(
    "-fsyntax-only",
    "-D_GNU_SOURCE",
    "-Isrc",
    "-Isrc/cuda/shim",
    flags,
    "src/capture/records.c"
  )
  system(paste(compiler, paste(probe, collapse = " ")), ignore.stderr = TRUE) == 0
}

# The compiler's own folder must not be named again: that reorders its search.
include_flags <- function(headers) {
  folders <- setdiff(dirname(headers), "/usr/include")
  paste("-isystem", shQuote(folders))[seq_along(folders)]
}

# R installs a package from a folder of its own. The user's is that of a process that started this one.
callers_folders <- function(pid = Sys.getpid()) {
  process <- file.path("/proc", pid)
  if (!dir.exists(file.path(process, "cwd"))) {
    return(character())
  }
  parent <- read.dcf(file.path(process, "status"), "PPid")[1]
  unique(c(Sys.readlink(file.path(process, "cwd")), callers_folders(parent)))
}

# The first installation whose two headers are recent enough to compile our code.
find_headers <- function() {
  for (root in c(toolkit_roots(), framework_roots(callers_folders()))) {
    headers <- c(
      find_in(root, header_folders, "cuda.h")[1],
      find_in(root, header_folders, "cupti_activity.h")[1]
    )
    if (anyNA(headers)) {
      next
    }
    if (compiles(include_flags(headers))) {
      return(headers)
    }
    message("* Passing over ", root, ": RCUDA needs the headers of CUDA 12.0 or later")
  }
  NULL
}
