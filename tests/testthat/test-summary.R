test_that("a summary adds up each method, largest first", {
  x <- summary(read_lines(small_log()))
  expect_s3_class(x, c("CUDAProfileSummaryInfo", "data.frame"), exact = TRUE)
  expect_equal(
    as.data.frame(x)[1:9],
    data.frame(
      method = c("_Z5scaleIfEvPT_i", "memcpyDtoH"),
      numCalls = 2:1,
      gputime = c(220, 50),
      share = c(220, 50) / 270,
      mean = c(110, 50),
      min = c(100, 50),
      max = c(120, 50),
      throughput = c(NA, 2e10),
      name = c("scale<float>", "memcpyDtoH")
    )
  )
})

test_that("streams and devices are told apart by run", {
  x <- read_lines(small_log("a"), small_log("b"))
  expect_equal(summary(x, by = "stream")$gputime, rep(c(120, 100, 50), each = 2))
  expect_equal(summary(x, by = "device")$numCalls, c(3, 3))
  expect_equal(as.character(summary(x, by = "run")$run), c("a", "b"))
  expect_warning(summary(x, group = "line"), "group")
  expect_error(summary(x[1:11], by = "stream"), "option 'streamid'", class = "rcuda_argument")
  expect_error(summary(x, by = "colour"), "'method', 'line'", class = "rcuda_argument")
})

test_that("an operation with no time counts as a call only", {
  x <- read_lines(small_log())
  x$gputime[2:3] <- NA
  expect_equal(
    as.list(summary(x)[c("numCalls", "gputime", "mean")]),
    list(numCalls = 2:1, gputime = c(100, NA), mean = c(100, NA))
  )
})

test_that("a summary prints with units", {
  x <- readCUDAProfile(example_log())
  expect_snapshot({
    summary(x)
    summary(x, by = "stream")
    summary(x)[c("method", "numCalls")]
    summary(x[0, ])
  })
})
