as_rprof <- function(x) writeCUDAProfile(x, tempfile(), "rprof")
distinct_samples <- function(x) unique(readLines(as_rprof(x), encoding = "UTF-8")[-1])

# Microseconds for each leaf, as profvis has them.
profvis_leaves <- function(path) {
  parsed <- profvis::profvis(prof_input = path)$x$message
  leaves <- parsed$prof$label[!duplicated(parsed$prof$time)]
  list(time = c(table(leaves)) * parsed$interval * 1000, interval = parsed$interval * 1000)
}

test_that("kernels are leaves below their library call and R's calls and lines", {
  lines <- rle(readLines(as_rprof(scripted_profile())))
  expect_equal(
    lines$values,
    c(
      "line profiling: sample.interval=10",
      "#File 1: model.R",
      '"gemm" "cublasSgemm" "torch::mm" 1#7 "step" 1#3 "train" 1#10 ',
      '"relu" "cublasSgemm" "torch::mm" 1#7 "step" 1#3 "train" 1#10 ',
      '"memcpyDtoH" 1#4 "train" 1#10 '
    )
  )
  expect_equal(lines$lengths, c(1, 1, 3000, 1000, 2000))
})

test_that("summaryRprof() agrees with summary(), by kernel and by line", {
  x <- scripted_profile()
  path <- as_rprof(x)
  by_name <- summaryRprof(path)
  expect_equal(by_name$sampling.time, 0.06)
  expect_equal(rownames(by_name$by.self), sprintf('"%s"', summary(x)$name))
  expect_equal(by_name$by.self$self.time, round(summary(x)$gputime / 1e6, 3))
  expect_equal(by_name$by.total[c('"train"', '"step"'), "total.time"], c(0.06, 0.04))

  by_line <- summaryRprof(path, lines = "show")$by.line
  expected <- summary(x, by = "line")
  expect_equal(
    by_line[paste0("model.R#", expected$srcline), "self.time"],
    round(expected$gputime / 1e6, 3)
  )
})

test_that("profvis puts the time beside the script's lines", {
  skip_if_not_installed("profvis")
  script <- file_with(paste("line", 1:10), ".R")
  parsed <- profvis::profvis(prof_input = as_rprof(scripted_profile(script)))$x$message
  expect_equal(parsed$files[[1]]$filename, script)
  expect_equal(
    c(table(parsed$prof$linenum)) * parsed$interval,
    c("3" = 40, "4" = 20, "7" = 40, "10" = 60)
  )
  expect_equal(
    parsed$prof$label[parsed$prof$time == 1],
    c("gemm", "cublasSgemm", "torch::mm", "step", "train")
  )
})

test_that("each recorded kernel's total is right to within a sample", {
  skip_if_not_installed("profvis")
  for (log in recorded_logs()) {
    x <- suppressWarnings(readCUDAProfile(log))
    leaves <- profvis_leaves(as_rprof(x))
    found <- leaves$time[chartr(" ", "\u00a0", summary(x)$name)]
    expected <- ave(summary(x)$gputime, summary(x)$name, FUN = sum)
    expect_lte(max(abs(replace(found, is.na(found), 0) - expected), na.rm = TRUE), leaves$interval)
  }
})

test_that("many kernels shorter than a sample keep their time", {
  x <- kernels_profile(
    name = c("long", rep(c("a", "b"), 1500)),
    gputime = c(9.4e5, rep(c(10, 30), 1500)),
    range = paste0("r", 0:3000)
  )
  summary <- summaryRprof(as_rprof(x))
  expect_equal(summary$sample.interval, 1e-4)
  expect_equal(summary$by.self[c('"a"', '"b"', '"long"'), "self.time"], c(0.015, 0.045, 0.94))
})

test_that("the interval follows the total, from nanoseconds to days", {
  for (total in c(0.032, 4.512, 1e4, 86400e6)) {
    summary <- summaryRprof(as_rprof(kernels_profile(gputime = total)))
    expect_equal(summary$sampling.time, total / 1e6)
    expect_lte(round(summary$sampling.time / summary$sample.interval), 1e4)
  }
})

test_that("a range stands in for a stack, and a statement for a line with no number", {
  x <- scripted_profile()
  x$stack[3] <- NA
  expect_true('"memcpyDtoH" "epoch" ' %in% distinct_samples(x))
  expect_equal(distinct_samples(kernels_profile(name = NA)), '"(unknown)" ')
  expect_match(
    distinct_samples(readCUDAProfile(example_log())),
    '^"\\w+" "[.]cuda" "ans\u00a0=\u00a0[.]cuda[^ ]*" $'
  )
})

test_that("a profile with no GPU time is refused, as is reading samples back", {
  path <- as_rprof(scripted_profile())
  for (x in list(kernels_profile(gputime = NA_real_), scripted_profile()[0, ])) {
    expect_error(writeCUDAProfile(x, path, "rprof"), "no GPU time", class = "rcuda_argument")
  }
  expect_error(readCUDAProfile(path), "summaryRprof", class = "rcuda_unsupported")
  expect_error(
    read_lines("memory profiling: GC profiling: sample.interval=20000", ':1:2:3:4:"f" '),
    class = "rcuda_unsupported"
  )
  expect_error(writeCUDAProfile(scripted_profile(), "/dev/full", "rprof"), class = "rcuda_io")
})
