test_that("a log after much other text is found, and its lines keep their numbers", {
  local_read_limits(kept_preamble_bytes = 2^20)
  output <- rep("step 12: the total time from the start, with its result and its name", 7e4)
  for (log in list(
    c(old_log(), "1600.000,fill,x,5.000"),
    c(nsys_trace_csv[1:2], sub(",", ",x", nsys_trace_csv[2]))
  )) {
    alone <- outcome_of(read_lines(log))
    late <- outcome_of(read_lines(output, log))
    expect_identical(late$value, alone$value)
    expect_equal(late$warnings[[1]]$line, alone$warnings[[1]]$line + 7e4)
  }
  expect_equal(outcome_of(read_lines(output, "method,gputime,gputime"))$error$line, 7e4 + 1)
})

test_that("text that is full of a header's words is given up on sooner than other text", {
  local_read_limits(searched_bytes = 2^20)
  expect_error(read_lines(rep("the start, its duration and its name", 1e5)), class = "rcuda_limit")
  expect_error(read_lines(rep("a line of some program's own output", 1e5)), class = "rcuda_parse")
})

test_that("too many runs are refused before they are read, and fewer are all read", {
  n_read <- 0
  many <- rep(nvprof_summary_text, 12000)
  local_read_limits(runs = 9000, uncounted_runs = 2)
  suppressMessages(trace(
    "begin_run",
    function() n_read <<- n_read + 1,
    print = FALSE,
    where = asNamespace("RCUDA")
  ))
  withr::defer(suppressMessages(untrace("begin_run", where = asNamespace("RCUDA"))))
  expect_error(read_lines(many), "over 9,000 runs", class = "rcuda_limit")
  expect_lt(n_read, 10)

  # The runs lie in many chunks, most of which have to wait.
  spaced <- rep(c(nvprof_summary_text, rep(strrep(" ", 1000), 300)), 10)
  expect_identical(read_lines(spaced), read_lines(rep(nvprof_summary_text, 10)))
})
