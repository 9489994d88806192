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
  expect_equal(union_length(c(5, 0, 1, 20), c(12, 10, 2, 21)), 13)
})

test_that("long, wide and unprintable names stay within 80 columns", {
  x <- readCUDAProfile(example_log())
  x$method <- x$name <- c(strrep("long", 100), strrep("\u4e2d", 100), "two\nlines", "\033[31mred")
  for (lines in list(format(x, width = 80), format(summary(x), width = 80))) {
    expect_lte(max(nchar(lines, "width")), 80)
    expect_no_match(lines, "[\n\033]")
  }
})

test_that("units keep three digits", {
  expect_equal(
    format_time(c(0, 0.032, 0.9996, 12.34, 999.9, 5e3, 1.5e6, 4e9, NA)),
    c("0 ns", "32 ns", "1.00 us", "12.3 us", "1.00 ms", "5.00 ms", "1.50 s", "4000 s", "")
  )
  expect_equal(format_bytes(c(24, 4e6)), c("24 B", "4.00 MB"))
})
