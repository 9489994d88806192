# Prints what an empty launch costs under RCUDA, beside the bare-CUPTI floor and no profiler,
# from a stack of 25 R frames; and what `libcall` adds to a small cuBLAS product.
# From the project's root, with RCUDA installed:  Rscript bench/launch-cost.R
processes <- 3L
repeats <- 5L
launches <- 100000L

build_floor <- function() {
  toolkit <- dirname(dirname(normalizePath(Sys.which("nvcc"), mustWork = TRUE)))
  cupti <- Sys.glob(file.path(toolkit, c("lib64", "lib", "extras/CUPTI/lib64"), "libcupti.so"))[1]
  library <- file.path(tempdir(), "floor.so")
  status <- system2(
    "nvcc",
    shQuote(c(
      "-O2",
      "-arch=native",
      "-shared",
      "-Xcompiler",
      "-fPIC",
      "-o",
      library,
      "bench/floor.cu",
      "-lcupti",
      "-lcublas",
      "-I",
      file.path(dirname(dirname(cupti)), "include"),
      "-L",
      dirname(cupti),
      "-Xlinker",
      paste0("-rpath=", dirname(cupti))
    ))
  )
  stopifnot(status == 0)
  library
}

# Runs in a new process, since "unprofiled" must come before CUPTI has ever been attached.
measure <- function(library, repeats, launches) {
  dyn.load(library)
  time <- function(entry, count = launches) {
    if (sys.nframe() < 25) {
      time(entry, count)
    } else {
      .C(entry, count, each = 0, PACKAGE = "floor")$each
    }
  }
  unprofiled <- stats::median(replicate(repeats, time("time_launches")))
  rounds <- replicate(repeats, {
    floor <- time("time_floor")
    profile <- RCUDA::profileCUDA(profiled <- time("time_launches"))
    stopifnot(floor > 0, nrow(profile) >= launches, !anyNA(profile$stack))
    c(floor = floor, profiled = profiled, after = time("time_launches"))
  })
  config <- readLines(system.file("prof.config", package = "RCUDA"))
  writeLines(setdiff(config, "libcall"), without_libcall <- tempfile())
  products <- replicate(repeats, {
    RCUDA::profileCUDA(without <- time("time_products", launches %/% 10L), config = without_libcall)
    profile <- RCUDA::profileCUDA(with <- time("time_products", launches %/% 10L))
    stopifnot(profile$libcall[profile$kind == "kernel"] == "cublasDgemm_v2")
    c(product = without, libcall = with - without)
  })
  c(unprofiled = unprofiled, apply(rbind(rounds, products), 1, stats::median))
}

library <- build_floor()
times <- replicate(processes, callr::r(measure, list(library, repeats, launches)))
show <- function(label, values) {
  cat(sprintf(
    "%-34s %5.3f  (%5.3f to %5.3f)\n",
    label,
    stats::median(values),
    min(values),
    max(values)
  ))
}
cat(sprintf(
  "%s: median (and range) over %d processes\n",
  RCUDA::getDeviceProperties()$name,
  processes
))
show("us a launch, unprofiled", times["unprofiled", ])
show("us a launch, bare CUPTI (floor)", times["floor", ])
show("us a launch, in profileCUDA()", times["profiled", ])
show("us a launch, after profileCUDA()", times["after", ])
show("in profileCUDA() / floor", times["profiled", ] / times["floor", ])
show("after profileCUDA() / unprofiled", times["after", ] / times["unprofiled", ])

show("us a cuBLAS call, without libcall", times["product", ])
show("us that libcall adds to it", times["libcall", ])
