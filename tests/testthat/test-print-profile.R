test_that("a profile prints its wall time, busy share and operations", {
  x <- readCUDAProfile(example_log())
  expect_snapshot({
    x
    x[x$kind == "kernel", ]
    print(rbind(x, read_lines(small_log())), n = 2)
    print(x, width = 44)
    read_lines(old_header, "method,gputime,cputime", "_Z3addPf,2500000,1")
    read_lines(old_header, "method,gputime,cputime")
  })
})

test_that("busy time is the union of intervals, and is not claimed for part of a profile", {
  x <- read_lines(small_log())
  expect_match(printed(x), "busy for 200 us, 50.0% of it")
  expect_match(printed(x[3:1, ]), "50.0%")
  expect_no_match(printed(x[c(1, 1, 2), ]), "busy")
  expect_equal(
    merge_intervals(c(5, 0, 1, 20), c(12, 10, 2, 21)),
    list(start = c(0, 20), end = c(12, 21))
  )
})

test_that("long, wide and unprintable names stay within 80 columns", {
  x <- readCUDAProfile(example_log())
  x$method <- x$name <- c(strrep("long", 100), strrep("\u4e2d", 100), "two\nlines", "\033[31mred")
  for (lines in list(format(x, width = 80), format(summary(x), width = 80))) {
    expect_lte(max(nchar(lines, "width")), 80)
    expect_no_match(lines, "[\n\033]")
  }
})

test_that("kernels' names that do not fit keep what tells them apart", {
  x <- recorded_profile("training")
  names <- sub(" .*", "", format(summary(x), width = 80)[2:21])
  expect_equal(anyDuplicated(names), 0)
  expect_match(names, "<sum_functor>$", all = FALSE)
  for (shown in list(x, cudaOccupancy(x), cudaCompare(x, x))) {
    expect_no_match(printed(shown), "cudnn::engines")
  }
  expect_match(format(summary(x), width = 1000), "at::native::reduce_kernel<", all = FALSE)
})

test_that("a name that just fits is whole, beside one that is cut", {
  lines <- format_table(list(name = c("kernel12", "a_longer_kernel")), "name", 8)
  expect_equal(lines[2:3], c("kernel12", "a_lon..."))
})

test_that("repeated rows are not called a part, and a nameless device is not named", {
  x <- readCUDAProfile(example_log())
  expect_match(printed(rbind(x, x)), "with repeats: 8 operations \\(of 4\\)")
  x <- read_lines(old_header, "method,gputime,cputime", "_Z3addPf,2500000,1")
  x$device <- NA_integer_
  expect_match(printed(x), "The log has no start times")
})

test_that("units keep three digits", {
  expect_equal(
    format_time(c(0, 0.032, 0.9996, 12.34, 999.9, 5e3, 1.5e6, 4e9, NA)),
    c("0 ns", "32 ns", "1.00 us", "12.3 us", "1.00 ms", "5.00 ms", "1.50 s", "4000 s", "")
  )
  expect_equal(format_bytes(c(24, 4e6)), c("24 B", "4.00 MB"))
})
