test_that("a file is replaced only by a whole one, and keeps its mode", {
  folder <- withr::local_tempdir()
  path <- file.path(folder, "page")
  replace_text_file(path, "rprof", function(put) put("sample.interval=1"))
  Sys.chmod(path, "600")
  fail_half_way <- function(put) {
    put("new")
    stop_rcuda("limit", "Too much.")
  }
  expect_error(replace_text_file(path, "rprof", fail_half_way), class = "rcuda_limit")
  expect_equal(readLines(path), "sample.interval=1")
  expect_equal(list.files(folder, all.files = TRUE, no.. = TRUE), "page")

  replace_text_file(path, "rprof", function(put) put(c("new", "\u00e9")))
  expect_equal(read_bytes(path), charToRaw("new\n\u00e9\n"))
  expect_equal(file.mode(path), as.octmode("600"))
})

test_that("a full disk is an error, whether it shows in writing or in closing", {
  for (size in c(1, 1e6)) {
    expect_error(
      replace_text_file("/dev/full", "rprof", function(put) put(strrep("x", size))),
      "Cannot write '/dev/full'",
      class = "rcuda_io"
    )
  }
})

test_that("no writer replaces a file of another kind, and each replaces its own and an empty one", {
  skip_if_not_installed("jsonlite")
  x <- readCUDAProfile(example_log())
  writers <- list(
    function(file) writeCUDAProfile(x, file, "keyvalue"),
    function(file) writeCUDAProfile(x, file, "chrome"),
    function(file) writeCUDAProfile(x, file, "rprof"),
    function(file) cudaReport(x, file)
  )
  written <- vapply(writers, function(write) write(file_with(raw())), "")
  others <- c(
    file_with("fit(model)", ".R"),
    file_with(torch_trace_json),
    file_with(as.raw(c(0x1f, 0x8b, 0:255)))
  )
  for (i in seq_along(writers)) {
    expect_silent(writers[[i]](written[i]))
    for (file in c(written[-i], others)) {
      before <- bytes_of(file)
      expect_error(writers[[i]](file), "Will not replace", class = "rcuda_io")
      expect_identical(bytes_of(file), before)
    }
  }
})

test_that("a capture refuses such a file before anything runs", {
  job <- file_with("fit(model)", ".R")
  errors <- with_standin(job = job, {
    calls <- alist(
      profileProgram("sh", "-n", job),
      profileCUDA(stop("ran"), job),
      cudaProfiler(job)
    )
    lapply(calls, function(call) outcome_of(eval(call))$error)
  })
  for (error in errors) {
    expect_condition_like(error, "rcuda_io", "Will not replace .*, which is not a profiler's log")
  }
  expect_equal(readLines(job), "fit(model)")
})

test_that("a file's name chooses its format and its compression", {
  skip_if_not_installed("jsonlite")
  x <- readCUDAProfile(example_log())
  folder <- withr::local_tempdir()
  write <- function(name, ...) writeCUDAProfile(x, file.path(folder, name), ..., verbatim = TRUE)
  expect_match(readLines(write("t.JSON"), 1), "rcudaLog")
  expect_match(readLines(write("t.rprof"), 1), "sample.interval")
  expect_match(readLines(write("log.json", "csv"), 1), "CUDA_PROFILE_LOG_VERSION")
  magic <- list(
    t.csv.gz = c(0x1f, 0x8b),
    t.json.gz = c(0x1f, 0x8b),
    t.bz2 = c(0x42, 0x5a),
    t.csv.xz = c(0xfd, 0x37)
  )
  for (name in rep(names(magic), 2)) {
    expect_equal(bytes_of(write(name))[1:2], as.raw(magic[[name]]))
    expect_identical(readCUDAProfile(file.path(folder, name)), x)
  }
  expect_match(readLines(file.path(folder, "t.json.gz"), 1), "rcudaLog")
})
