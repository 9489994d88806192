# Prints what an empty launch costs under RCUDA, beside the bare-CUPTI floor and no profiler,
# from a stack of 25 R frames; and what `libcall` adds to a small cuBLAS product.
# From the project's root, with RCUDA installed:  Rscript bench/launch-cost.R
processes <- 5L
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

# A new process each time, since "unprofiled" must come before CUPTI has ever been attached. The two
# timings are kept short and close together, as a machine's speed drifts by more than the difference.
measure_after <- function(library) {
  dyn.load(library)
  time <- function() stats::median(replicate(9, .C("time_launches", 10000L, each = 0)$each))
  time()
  unprofiled <- time()
  RCUDA::profileCUDA(.C("time_launches", 1000L, each = 0))
  c(unprofiled = unprofiled, after = time())
}

measure_during <- function(library, repeats, launches) {
  dyn.load(library)
  time <- function(entry, count = launches) {
    if (sys.nframe() < 25) time(entry, count) else .C(entry, count, each = 0)$each
  }
  config <- readLines(system.file("prof.config", package = "RCUDA"))
  writeLines(setdiff(config, "libcall"), without_libcall <- tempfile())
  rounds <- replicate(repeats, {
    floor <- time("time_floor")
    profile <- RCUDA::profileCUDA(profiled <- time("time_launches"))
    stopifnot(floor > 0, nrow(profile) >= launches, !anyNA(profile$stack))
    RCUDA::profileCUDA(without <- time("time_products", launches %/% 10L), config = without_libcall)
    profile <- RCUDA::profileCUDA(with <- time("time_products", launches %/% 10L))
    stopifnot(profile$libcall[profile$kind == "kernel"] == "cublasDgemm_v2")
    c(floor = floor, profiled = profiled, product = without, libcall = with - without)
  })
  apply(rounds, 1, stats::median)
}

library <- build_floor()
during <- replicate(processes, callr::r(measure_during, list(library, repeats, launches)))
after <- replicate(3 * processes, callr::r(measure_after, list(library)))
show <- function(label, values) {
  cat(sprintf(
    "%-34s %5.3f  (%5.3f to %5.3f)\n",
    label,
    stats::median(values),
    min(values),
    max(values)
  ))
}
cat(sprintf("%s: median (and range) over the processes\n", RCUDA::getDeviceProperties()$name))
show("us a launch, unprofiled", after["unprofiled", ])
show("us a launch, bare CUPTI (floor)", during["floor", ])
show("us a launch, in profileCUDA()", during["profiled", ])
show("us a launch, after profileCUDA()", after["after", ])
show("in profileCUDA() / floor", during["profiled", ] / during["floor", ])
show("after profileCUDA() / unprofiled", after["after", ] / after["unprofiled", ])
show("us a cuBLAS call, without libcall", during["product", ])
show("us that libcall adds to it", during["libcall", ])
