nvtx_library <- function(name) {
  flags <- cuda_include_flags()
  skip_if_not(any(dir.exists(file.path(sub("^-I", "", flags), "nvtx3"))), "no NVTX headers")
  c_library(paste0(name, ".so"), flags, test_path("nvtx", paste0(name, ".c")), "-ldl")
}

test_that("a range gives its expression's value, with no profiler or CUDA", {
  expect_identical(cudaRange("a", cudaRange("b", x <- 2) + 1), 3)
  expect_identical(x, 2)
  expect_invisible(cudaRange("a", invisible(1)))
  expect_error(cudaRange(1, 1), "`name`", class = "rcuda_argument")
})

test_that("ranges nest, close on an error, and hold other threads' launches", {
  info <- profile_script(c(
    "cudaRange('outer', info <- profileCUDA({",
    "  cudaRange('a, #1', { launch(); cudaRange('b', launch(300)); launch() })",
    "  try(cudaRange('fails', stop()), silent = TRUE)",
    "  launch()",
    "  cudaRange('c', from_thread())",
    "}))"
  ))
  expect_equal(info$range, c("outer/a, #1", "outer/a, #1/b", "outer/a, #1", "outer", "outer/c"))
  ranges <- cudaTable(info, "ranges")
  expect_equal(
    ranges[c("name", "depth")],
    data.frame(name = c("outer", "a, #1", "b", "fails", "c"), depth = c(1, 2, 3, 2, 2))
  )
  expect_true(
    ranges$start[3] < info$start[2] &&
      ranges$end[3] > info$start[2] + 300 &&
      ranges$end[3] < info$start[3]
  )
  expect_equal(ranges$end[1], max(cudaTable(info, "events")$time))
  by_range <- summary(info, by = "range")
  expect_equal(by_range$numCalls[by_range$range == "outer/a, #1"], 2)
})

test_that("a range is not carried over a pause, and one entered during it is known", {
  info <- profile_script(c(
    "log <- cudaProfiler()",
    "cudaRange('first', { launch(); cudaStopProfiler() })",
    "cudaStartProfiler(); launch(); cudaStopProfiler()",
    "cudaRange('third', { cudaStartProfiler(); launch() })",
    "cudaStopProfiler(); info <- readCUDAProfile(log)"
  ))
  expect_equal(info$range, c("first", NA, "third"))
})

test_that("native code's NVTX ranges are captured, and cannot unbalance ours", {
  info <- profile_script(c(
    sprintf("dyn.load('%s')", nvtx_library("emitter")),
    "info <- profileCUDA({",
    "  cudaRange('r', { .C('push_three_ways'); launch(); .C('pop'); launch() })",
    "  launch()",
    "})"
  ))
  expect_equal(info$range, c("r/plain/wide/registered", "r/plain/wide", NA))
})

test_that("a range reaches another NVTX tool", {
  tool <- nvtx_library("tool")
  seen <- in_new_process(env = c(NVTX_INJECTION64_PATH = tool), libraries = tool, {
    cudaRange("a", cudaRange("b", NULL))
    .C("ranges_seen", "")[[1]]
  })
  expect_equal(seen, "(a(b))")
})
