# With RCUDA_REQUIRE_GPU=1, a GPU test that cannot run fails.
skip_gpu_test_unless <- function(condition, lack) {
  if (condition) {
    return(invisible())
  }
  if (Sys.getenv("RCUDA_REQUIRE_GPU") == "1") {
    stop(lack, ", and RCUDA_REQUIRE_GPU is set")
  } else {
    testthat::skip(lack)
  }
}

skip_without_gpu <- function() {
  skip_gpu_test_unless(getNumDevices() > 0, "no GPU")
}

run_or_stop <- function(command, arguments) {
  output <- suppressWarnings(system2(command, shQuote(arguments), stdout = TRUE, stderr = TRUE))
  if (!is.null(attr(output, "status"))) {
    stop(paste(c(command, output), collapse = "\n"))
  }
  output
}

nvcc <- function(...) {
  skip_gpu_test_unless(nzchar(Sys.which("nvcc")), "no nvcc")
  run_or_stop("nvcc", c(...))
}

workloads_path <- function() {
  path <- file.path(tempdir(), "workloads.so")
  if (!file.exists(path)) {
    source <- testthat::test_path("gpu", "workloads.cu")
    nvcc("-arch=native", "-shared", "-Xcompiler", "-fPIC", "-o", path, source, "-lcuda")
  }
  path
}

# Calls a function of gpu/workloads.cu.
work <- function(name, ...) {
  if (!is.loaded(name, "workloads")) {
    dyn.load(workloads_path())
  }
  .C(name, ..., PACKAGE = "workloads")
}

# Evaluates `code` in a new R process that has RCUDA and these helpers, and returns its value.
in_new_process <- function(code, variables = list(), env = character(), libraries = character()) {
  helpers <- normalizePath(list.files(testthat::test_path(), "^helper-", full.names = TRUE))
  run <- function(code, variables, libraries, helpers) {
    library(RCUDA)
    for (helper in helpers) {
      source(helper)
    }
    for (path in libraries) {
      dyn.load(path)
    }
    eval(code, list2env(variables, globalenv()))
  }
  arguments <- list(substitute(code), variables, libraries, helpers)
  callr::r(run, arguments, env = c(callr::rcmd_safe_env(), env), timeout = 120)
}

sample_kernel <- function(name) {
  system.file("sampleKernels", name, package = "RCUDA")
}

released_cupti <- function() {
  asNamespace("RCUDA")$the$profiler$report$released_cupti
}
