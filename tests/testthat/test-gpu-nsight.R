# Runs a program under the tool that `words` start, and returns the errors of its tries to profile.
# One try comes before CUDA has started, and one after.
tries_under <- function(words, launches, tries = TRUE) {
  skip_without_gpu()
  skip_gpu_test_unless(nzchar(Sys.which(words[1])), paste("no", words[1]))
  script <- file_with(deparse(quote({
    given <- commandArgs(TRUE)
    dyn.load(given[1])
    try_then_launch <- function() {
      error <- if (as.logical(given[3])) tryCatch(RCUDA::profileCUDA(NULL), error = identity)
      .C("launch_empty", as.integer(given[2]) %/% 2L)
      error
    }
    saveRDS(list(try_then_launch(), try_then_launch()), given[4])
  })))
  result <- tempfile()
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"))
  rscript <- file.path(R.home("bin"), "Rscript")
  run_or_stop(words[1], c(words[-1], rscript, script, workloads_path(), launches, tries, result))
  readRDS(result)
}

test_that("under ncu the profiler says who holds CUPTI, and ncu has every kernel", {
  log <- tempfile()
  ncu <- c("ncu", "--clock-control", "none", "--target-processes", "all", "--csv", "--log-file")
  errors <- tries_under(c(ncu, log, "--metrics", "gpu__time_duration.sum"), launches = 6)
  for (error in errors) {
    expect_condition_like(error, "rcuda_busy", "Nsight Compute .* holds CUPTI")
  }
  expect_equal(sum(readCUDAProfile(log)$gputime > 0), 6)
})

# The nsys that comes with Nsight Compute cannot export its capture, so only its size is known.
test_that("under nsys the profiler says who holds CUPTI, and nsys captures as much as without it", {
  capture <- function(...) {
    folder <- withr::local_tempdir()
    nsys <- c("nsys", "profile", "-t", "cuda", "-s", "none", "-o", file.path(folder, "capture"))
    errors <- tries_under(nsys, ...)
    list(errors = errors, bytes = sum(file.size(list.files(folder, full.names = TRUE))))
  }
  tried <- capture(launches = 600000)
  for (error in tried$errors) {
    expect_condition_like(error, "rcuda_busy", "Nsight Systems .* holds CUPTI")
  }
  untried <- vapply(c(600000, 2), function(n) capture(n, tries = FALSE)$bytes, 1)
  report_figures(
    "nsys's bytes with tries, without, and for two launches:",
    tried$bytes,
    untried
  )
  launch_bytes <- c(tried$bytes, untried[1]) - untried[2]
  expect_gt(launch_bytes[2], 20 * 600000)
  expect_equal(launch_bytes[1], launch_bytes[2], tolerance = 0.2)
})
