# One run's profile, from its operations' columns.
made_profile <- function(method, gputime, ..., run = basename(tempfile())) {
  operations <- data.frame(method, gputime, ...)
  kind <- ifelse(grepl("memcpy", operations$method, ignore.case = TRUE), "memcpy", "kernel")
  model <- list(name = readable_signatures(operations$method), kind = factor(kind, operation_kinds))
  own <- c(model, list(run = run, id = seq_along(kind)))
  runs <- new_table(list(run = run, walltime = 1000, operations = length(kind)))
  new_profile(with_columns(with_columns(operations, own), required_columns), list(runs = runs))
}

made_runs <- function(method, times) {
  do.call(rbind, lapply(times, made_profile, method = method))
}

# Each line launches one kernel.
made_lines <- function(line, code, method, gputime, file = "a.R") {
  x <- made_profile(method, gputime, stack = seq_along(line), run = file)
  stacks <- data.frame(run = file, stack = seq_along(line), name = "f", file, line, code)
  tables <- c(side_tables(x), list(stacks = with_columns(stacks, columns_of_table("stacks"))))
  new_profile(as.data.frame(x), tables)
}

test_that("kernels are lined up, largest change first, with what came and went", {
  before <- made_profile(c("a", "a", "b", "old", "c"), c(100, 100, 50, 30, 10))
  after <- made_profile(c("new", "b", "a", "c"), c(5, 100, 80, 11))
  x <- cudaCompare(before, after)
  expect_s3_class(x, c("CUDAComparison", "data.frame"), exact = TRUE)
  expect_equal(x$name, c("a", "b", "old", "new", "c"))
  expect_equal(x$before, c(200, 50, 30, 0, 10))
  expect_equal(x$after, c(80, 100, 0, 5, 11))
  expect_equal(x$ratio, c(0.4, 2, 0, Inf, 1.1))
  expect_equal(x$numCallsBefore, c(2, 1, 1, 0, 1))
  expect_equal(x$numCallsAfter, c(1, 1, 0, 1, 1))
  expect_equal(as.character(x$change), c("faster", "slower", "went", "came", "unclear"))
  expect_identical(x$lower, rep(NA_real_, 5))
  expect_snapshot(print(x, width = 80))
})

test_that("a kernel is itself after a change of parameters or template arguments", {
  before <- made_profile(c("_Z3addPf", "_Z5scaleIfEvPT_i"), c(10, 100))
  after <- made_profile(c("_Z3addPfi", "_Z5scaleIdEvPT_i"), c(20, 200))
  x <- cudaCompare(before, after)
  expect_equal(x$method, c("_Z5scaleIdEvPT_i", "_Z3addPfi"))
  expect_equal(x$ratio, c(2, 2))
  expect_equal(x$was, c("scale<float>", NA))
  expect_match(printed(x), "scale<double> (was", fixed = TRUE)
})

test_that("overloads, and a template's several instances, stay apart", {
  overloads <- c("_Z3addPf", "_Z3addPd")
  x <- cudaCompare(made_profile(overloads, c(10, 20)), made_profile(overloads, c(50, 20)))
  expect_equal(x$ratio, c(5, 1))
  x <- cudaCompare(
    made_profile(c("each<Add>", "each<Sin>"), c(10, 30)),
    made_profile(c("each<Add>", "each<Cos>"), c(10, 20))
  )
  expect_equal(as.character(x$change), c("went", "came", "unclear"))
})

test_that("different tools' names line up", {
  ours <- made_profile(c("memcpyHtoD", "memcpyDtoH", "_Z3addPf"), c(30, 20, 10))
  spellings <- list(
    c("[CUDA memcpy HtoD]", "[CUDA memcpy DtoH]", "add(float*)"),
    c("[CUDA memcpy Host-to-Device]", "[CUDA memcpy Device-to-Host]", "add(float *)"),
    c("Memcpy HtoD (Pageable -> Device)", "Memcpy DtoH (Device -> Pinned)", "void add(float*)"),
    c("memcpyHtoDasync", "memcpyDtoHasync", "add")
  )
  for (methods in spellings) {
    x <- cudaCompare(ours, made_profile(methods, c(60, 40, 20)))
    expect_equal(x$name, c("memcpyHtoD", "memcpyDtoH", "add"))
    expect_equal(x$ratio, c(2, 2, 2))
  }
  migration <- made_profile("[Unified Memory Memcpy HtoD]", 100)
  expect_equal(as.character(cudaCompare(ours, migration)$change), c("came", rep("went", 3)))
})

test_that("lines are followed when they move, also to another file", {
  code <- c("step()", "step()", "finish()")
  before <- made_lines(5:7, code, "k", c(10, 20, 40))
  for (file in c("a.R", "b.R")) {
    x <- cudaCompare(before, made_lines(6:8, code, "k", c(10, 40, 120), file), by = "line")
    expect_equal(x$srcline, 8:6)
    expect_equal(x$srcfile, rep(file, 3))
    expect_equal(x$ratio, 3:1)
  }
})

test_that("an edited line is known by its kernels, and a line's copies are added up", {
  before <- made_lines(1:4, c("go(32)", "old()", "f()", "f()"), c("k", "o", "f", "f"), 4:1 * 100)
  after <- made_lines(2:4, c("new()", "go(256)", "f()"), c("n", "k", "f"), c(200, 50, 300))
  x <- cudaCompare(before, after, by = "line")
  expect_equal(x$code, c("go(256)", "old()", "new()", "f()"))
  expect_equal(x$was, c("go(32)", NA, NA, NA))
  expect_equal(x$before, c(400, 300, 0, 300))
  expect_equal(x$after, c(50, 0, 200, 300))
  expect_snapshot(print(x, width = 80))
})

test_that("every grouping of a recorded profile adds up to it, and to an empty one", {
  info <- readCUDAProfile(example_log())
  empty <- read_lines(old_header, "method,gputime")
  for (by in names(comparison_keys)) {
    x <- cudaCompare(info, info, by)
    expect_equal(sum(x$before), sum(info$gputime))
    expect_equal(x$ratio, rep(1, nrow(x)))
    expect_match(printed(x), "(1.000 times), and wall time from", fixed = TRUE)
    expect_equal(as.character(cudaCompare(empty, info, by)$change), rep("came", nrow(x)))
    expect_equal(as.character(cudaCompare(info, empty, by)$change), rep("went", nrow(x)))
    nothing <- cudaCompare(empty, empty, by)
    expect_identical(lapply(nothing, class), lapply(x, class))
    expect_match(printed(nothing), "No GPU operations to compare")
  }
})

test_that("several runs give times for one, and an interval from their spread", {
  before <- made_runs("k", list(c(50, 50), c(55, 55), c(45, 45)))
  after <- made_runs("k", list(c(24, 24), c(26, 26)))
  x <- cudaCompare(before, after)
  expect_equal(c(x$before, x$after, x$ratio, x$numCallsBefore), c(100, 50, 0.5, 2))
  welch <- t.test(c(48, 52) / 50, c(100, 110, 90) / 100, conf.level = 0.99)
  expect_equal(log(c(x$lower, x$upper) / x$ratio), as.vector(welch$conf.int))
  expect_snapshot(print(x, width = 80))

  first <- before[before$run == before$run[1], ]
  expect_equal(cudaCompare(first, after)$before, 100)
  expect_no_match(printed(cudaCompare(first, after)), "wall time")
})

test_that("the interval is for the totals, when the number of launches changes", {
  x <- cudaCompare(
    made_profile("k", rep(c(9.9, 10.1), 20)),
    made_profile("k", rep(c(9.9, 10.1), 10))
  )
  expect_equal(c(x$lower, x$ratio, x$upper), rep(0.5, 3), tolerance = 0.01)
  expect_equal(as.character(x$change), "faster")
})

test_that("launches of different sizes are not each other's repeats", {
  sized <- function(factor, size) {
    made_profile("k", factor * size * c(0.999, 0.999, 1.001, 1.001), gridsizeX = size)
  }
  x <- cudaCompare(sized(1, rep(c(1, 100), 10)), sized(1.05, rep(c(1, 100), 10)))
  expect_equal(as.character(x$change), "slower")
  expect_identical(cudaCompare(sized(1, 1:20), sized(1.05, 1:20))$lower, NA_real_)
})

test_that("a certain but slight difference is no change", {
  x <- cudaCompare(made_profile("k", rep(100, 5)), made_profile("k", rep(100.3, 5)))
  expect_equal(c(x$lower, x$upper), c(1.003, 1.003))
  expect_equal(as.character(x$change), "same")
})

test_that("intervals cover the true ratio 99 times in 100", {
  withr::local_seed(1)
  n_kernels <- 2000
  # Each kernel is one trial. Its launches are skewed, and each run shifts all of them.
  simulate <- function(n_runs, n_launches, mean, run_sd) {
    method <- rep(paste0("k", seq_len(n_kernels)), n_launches)
    made_runs(
      method,
      lapply(seq_len(n_runs), function(run) {
        mean * rnorm(n_kernels, 1, run_sd) * (0.9 + rexp(length(method), 10))
      })
    )
  }
  expect_coverage <- function(before, after, truth) {
    x <- cudaCompare(before, after)
    missed <- mean(truth < x$lower | truth > x$upper)
    expect_gt(missed, 0.002)
    expect_lt(missed, 0.02)
  }
  expect_coverage(simulate(1, 30, 10, 0), simulate(1, 20, 12, 0), 0.8)
  expect_coverage(simulate(5, 4, 10, 0.1), simulate(4, 4, 7, 0.1), 0.7)
  expect_coverage(simulate(1, 4, 10, 0.1), simulate(5, 4, 7, 0.1), 0.7)
})

test_that("a summary's rows count their calls, and give no interval", {
  summed <- made_profile(c("k", "k"), c(500, 501), numCalls = 50L)
  x <- cudaCompare(summed, made_profile("k", c(10, 11, 12)))
  expect_equal(c(x$numCallsBefore, x$numCallsAfter, x$before, x$lower), c(100, 3, 1001, NA))
})

test_that("unknown times stay unknown", {
  x <- cudaCompare(made_profile("k", c(NA_real_, NA)), made_profile("k", c(10, 11)))
  expect_identical(c(x$before, x$ratio, x$lower), rep(NA_real_, 3))
  expect_equal(as.character(x$change), "unclear")
  expect_match(printed(x), "A profile has no GPU times")
})

test_that("a comparison with other columns prints as a data frame", {
  x <- cudaCompare(made_profile("k", 10), made_profile("k", 20))
  expect_identical(printed(x[c("name", "ratio")]), " name ratio 1 k 2")
  expect_identical(
    format(x, width = 80),
    withr::with_options(c(OutDec = ","), format(x, width = 80))
  )
})

test_that("bad arguments are named", {
  x <- made_profile("k", 10)
  expect_error(cudaCompare(x), "`after` must be a profile", class = "rcuda_argument")
  expect_error(cudaCompare(summary(x), x), "`before` must be a profile", class = "rcuda_argument")
  expect_error(cudaCompare(x, x, by = "stream"), "`by` must be one of", class = "rcuda_argument")
  expect_error(cudaCompare(x, x, by = "line"), "'rstack'", class = "rcuda_argument")
  expect_error(cudaCompare(x, x, by = "range"), "'nvtx'", class = "rcuda_argument")
})

test_that("an interval of many orders of magnitude is not spelled out", {
  x <- cudaCompare(made_profile(c("a", "a"), c(1, 2)), made_profile(c("a", "a"), c(1, 500)))
  expect_gt(x$upper / x$lower, 1e6)
  expect_match(printed(x), "167 very wide 2", fixed = TRUE)
})

test_that("what is said of repeats is true of every row, shown or not", {
  before <- made_profile(c("a", "b", "b"), c(100, 10, 11))
  x <- cudaCompare(before, made_profile(c("a", "b", "b"), c(500, 10, 11)))
  expect_output(print(x, n = 1), "Intervals are from the launches")
  expect_no_match(printed(cudaCompare(before, before[0, ])), "no intervals")
})

test_that("a time that is negative or infinite is taken as unknown", {
  for (time in c(-5, Inf)) {
    x <- expect_no_warning(cudaCompare(made_profile("a", 10), made_profile("a", time)))
    expect_equal(c(x$after, x$ratio), c(NA_real_, NA_real_))
  }
})

# One kernel of 100 microseconds, in a run of 1 ms that began `at` so many seconds.
run_at <- function(at, ..., n = 1) {
  facts <- list(run = basename(tempfile()), origin = 1.7e9 + at, ...)
  types <- sub("character", "text", vapply(facts, typeof, ""))
  read_lines(
    "# CUDA_PROFILE_LOG_VERSION 2.0",
    "# RCUDA_LOG_VERSION 1",
    paste0("# RCUDA_TABLE runs,", paste0(names(facts), ":", types, collapse = ",")),
    "# RCUDA_TABLE events,event:text,time:double,count:double",
    "# RCUDA_COLUMNS method:text,gputime:double,kind:text,start:double,id:integer",
    "method,gputime,kind,start,id",
    paste(c("#>runs", vapply(facts, format, "", digits = 17)), collapse = ","),
    "#>events,start,0,",
    sprintf("k,100,kernel,%d,%d", 200 * seq_len(n), seq_len(n)),
    "#>events,stop,1000,"
  )
}

test_that("the processes of one job add up, and only separate jobs are repeats", {
  serial <- run_at(0, n = 4)
  cluster <- function(at, skew = 0) {
    rbind(
      run_at(at, process = "caller", n = 0),
      run_at(at, process = "worker 1", n = 2),
      run_at(at + skew, process = "worker 2", n = 2)
    )
  }
  ranks <- function(at) rbind(run_at(at, rank = 0L, n = 2), run_at(at + 5, rank = 1L, n = 2))
  overlapping <- function(at) rbind(run_at(at, pid = 1L, n = 2), run_at(at + 5e-4, pid = 2L, n = 2))
  for (job in list(cluster, function(at) cluster(at, skew = 5), ranks, overlapping)) {
    once <- cudaCompare(serial, job(100))
    expect_columns(once, before = 400, after = 400, numCallsAfter = 4)
    expect_match(printed(once), "After, [23] runs are one job, whose processes are added up")
    thrice <- cudaCompare(serial, rbind(job(100), job(200), job(300)))
    expect_columns(thrice, after = 400, numCallsAfter = 4)
    expect_match(printed(thrice), "runs are 3 jobs.* of 3 after")
  }
  expect_match(printed(cudaCompare(serial, ranks(100))), "wall time from 1.00 ms to 1.00 ms")
  expect_match(printed(cudaCompare(serial, overlapping(100))), "wall time from 1.00 ms to 1.50 ms")
  expect_columns(cudaCompare(serial, rbind(run_at(1, n = 2), run_at(2, n = 2))), after = 200)
})

test_that("a recorded cluster's kernels count once, and a log that is read twice is two repeats", {
  workers <- readCUDAProfile(test_path("fixtures", "workers.csv.gz"))
  expect_equal(sum(cudaCompare(workers, workers)$after), sum(workers$gputime))
  twice <- readCUDAProfile(rep(test_path("fixtures", "workers.csv.gz"), 2))
  expect_equal(sum(cudaCompare(workers, twice)$after), sum(workers$gputime))
})

test_that("one job stays one in a saved data frame, and repeats stay repeats", {
  resaved <- function(x) {
    utils::write.csv(x, file <- tempfile())
    readCUDAProfile(file)
  }
  workers <- readCUDAProfile(test_path("fixtures", "workers.csv.gz"))
  expect_equal(sum(cudaCompare(workers, resaved(workers))$after), sum(workers$gputime))
  repeats <- rbind(readCUDAProfile(example_log()), recorded_profile("convolution"))
  expect_equal(sum(cudaCompare(workers, resaved(repeats))$after), sum(repeats$gputime) / 2)
})

test_that("the processes of one report of Nsight Compute are one job", {
  lines <- sub('^"1","77"', '"1","78"', ncu_details_csv)
  job <- read_lines(lines)
  expect_equal(cudaTable(job, "runs")$pid, c(77, 78))
  expect_equal(sum(cudaCompare(job, job)$after), sum(job$gputime))
  expect_equal(sum(cudaCompare(job, read_lines(lines, lines))$after), sum(job$gputime))
})
