test_that("a profile that write.csv() saved reads back, with row names or without", {
  timed <- read_lines(small_log())
  timed$gputime[2] <- timed$cputime[1] <- NA
  stamped <- read_lines(
    "gpustarttimestamp,method,gputime",
    "1234567890abcdef,a,1.500",
    "1234567890abdeff,b,2.500"
  )
  described <- timed
  described$device__attribute_confidential_computing_mode <- "No-CC"
  profiles <- list(
    described,
    readCUDAProfile(example_log()),
    readCUDAProfile(test_path("fixtures", "workers.csv.gz")),
    read_lines(nvprof_summary_text),
    timed,
    timed[0, ],
    stamped
  )
  writers <- list(
    utils::write.csv,
    function(x, file) utils::write.csv(x, file, row.names = FALSE),
    utils::write.csv2,
    # As data.table::fwrite() writes.
    function(x, file) {
      utils::write.csv(x, file, row.names = FALSE, na = "", quote = any(grepl(",", x$method)))
    }
  )
  plain <- function(x) lapply(as.data.frame(x), unfactor)
  for (x in profiles) {
    for (write in writers) {
      write(x, file <- tempfile())
      read <- expect_silent(readCUDAProfile(file))
      expect_equal(plain(read), plain(x))
      expect_match(printed(read), "^GPU profile")
    }
  }
})

test_that("a saved data frame has no wall time, and a row with no id is damaged", {
  utils::write.csv(read_lines(small_log()), file <- tempfile())
  expect_no_match(printed(readCUDAProfile(file)), "wall time|% of it|no start times")
  expect_warning(
    x <- read_lines(readLines(file), '"4","k",1'),
    "1 damaged row",
    class = "rcuda_parse"
  )
  expect_equal(x$id, 1:3)
})

test_that("a terminal's colours change nothing in the command-line profiler's logs", {
  for (format in c("csv", "keyvalue")) {
    coloured <- paste0(
      "\033[1;32m",
      sub("(memcpy....)", "\033[0m\\1\033[m", old_log(format)),
      "\033[0m"
    )
    expect_identical(read_lines(coloured), read_lines(old_log(format)))
  }
  expect_equal(
    as.character(read_lines("method,gputime", "\033[31mmemcpyHtoD,1.500\033[0m")$kind),
    "memcpy"
  )
})
