# Runs that take `means`, times what `disturb(n)` gives, in the order of real rounds.
simulated_times <- function(means, n_rounds, disturb = function(n) 1) {
  case <- unlist(lapply(seq_len(n_rounds), round_order, length(means)))
  gputime <- means[case] * disturb(length(case))
  list(gputime = gputime, walltime = gputime + 50)
}

# Looks after each batch and stops when it is content, as the real loop does.
simulated_figures <- function(means, disturb) {
  times <- simulated_times(means, 320, disturb)
  for (n_rounds in first_batch_rounds * 2^(0:5)) {
    so_far <- lapply(times, head, 2 * length(means) * n_rounds)
    figures <- bench_figures(so_far, length(means), "gputime", 0.005)
    if (is_settled(figures, 0.005)) break
  }
  figures
}

made_bench <- function(means, keys, can_run = rep(TRUE, length(means)), ...) {
  figures <- bench_figures(simulated_times(means, 10, ...), length(means), "gputime", 0.005)
  new_bench(keys, figures, can_run, 0.005)
}

# Evaluates `code` on the stand-in, where launch(microseconds) is a kernel.
on_standin <- function(code, env = character()) {
  do.call(
    with_standin,
    list(
      env = env,
      bquote({
        launch <- function(microseconds) invisible(.C("standin_launch", microseconds))
        .(substitute(code))
      })
    )
  )
}

test_that("2 % is told and equals are not, through noise, outliers, drift and effects of order", {
  withr::local_seed(1)
  disturbances <- list(
    tight = function(n) rnorm(n, 1, 1e-4),
    noisy = function(n) rnorm(n, 1, 0.02),
    outliers = function(n) rnorm(n, 1, 0.005) + (runif(n) < 0.05) * rexp(n, 0.5),
    drift = function(n) exp(cumsum(rnorm(n, 0, 0.005))),
    order = function(n) rnorm(n, 1, 1e-3) * rep_len(c(1.03, 1, 1, 1), n)
  )
  for (name in names(disturbances)) {
    verdicts <- function(means) {
      replicate(40, as.character(simulated_figures(means, disturbances[[name]])$verdict))
    }
    expect_gte(sum(verdicts(c(300, 306))[2, ] == "slower"), 39, label = name)
    # Where an array lies in memory can make a tenth of a percent.
    expect_lte(sum(verdicts(c(300, 300.3)) == "slower"), 1, label = name)
  }
})

test_that("a ratio's interval covers the truth 99 times in 100", {
  withr::local_seed(1)
  for (n_rounds in c(3, 10, 40)) {
    times <- matrix(rexp(4000 * n_rounds, 20) + 1, n_rounds)
    is_missed <- vapply(
      1:2000,
      function(i) {
        ratios <- paired_ratios(cbind(times[, i], 1.3 * times[, i + 2000]), 1, 0.005)
        ratios$lower[2] > 1.3 || ratios$upper[2] < 1.3
      },
      NA
    )
    expect_gt(mean(is_missed), 0.001)
    expect_lt(mean(is_missed), 0.02)
  }
})

test_that("each case runs twice a round, and follows every other equally often", {
  for (n_cases in 2:7) {
    orders <- vapply(seq_len(n_cases), round_order, integer(2 * n_cases), n_cases)
    expect_equal(apply(orders, 2, tabulate), matrix(2, n_cases, n_cases))
    follows <- table(orders[-1, ], orders[-2 * n_cases, ])
    expect_equal(as.vector(follows), as.vector(2 - diag(n_cases)))
  }
})

test_that("a run's GPU time is the union of what it launched", {
  ranges <- data.frame(
    name = c(timed_range, "the user's", timed_range, timed_range),
    thread = 0L,
    start = c(100, 105, 300, 500),
    end = c(200, 110, 450, 510)
  )
  # The warm-up, two that overlap, one after a gap, a flush, and one with no call on record.
  operations <- data.frame(
    timestamp = c(10, 101, 106, 160, 210, NA),
    cputime = c(2, 2, 2, 2, 2, NA),
    start = c(15, 110, 120, 170, 215, 310),
    gputime = c(50, 20, 30, 5, 60, 100)
  )
  expect_equal(
    iteration_times(operations, ranges),
    list(gputime = c(45, 100, 0), walltime = c(100, 150, 10))
  )
})

test_that("values agree to a float's precision, element by element", {
  x <- c(seq(-1, 1, length.out = 1e5), NA, Inf)
  expect_true(values_agree(x, x * (1 + 1e-6) + 1e-7))
  expect_true(values_agree(list(a = 1:3, b = NaN, 1i), list(c(1, 2, 3), NA_real_, 1i + 1e-7)))
  expect_match(
    values_agree(x, replace(x * (1 + 1e-6), 1, 0)),
    "1 of 100,002 elements, first at position 1: -1 and 0"
  )
  for (other in c(NA, 5, -Inf)) {
    expect_match(values_agree(c(1, Inf), c(1, other)), "position 2")
  }
  expect_match(values_agree(1000000L, 1000001L), "1000000 and 1000001")
  expect_match(values_agree(list(1, list(2)), list(1, list(3))), "2 and 3")
  expect_match(values_agree(NULL, 1:2), "lengths are 0 and 2")
  expect_type(values_agree(matrix(1:6, 2), matrix(1:6, 3)), "character")
  expect_type(values_agree("a", "b"), "character")
  expect_match(values_agree(new.env(), new.env()), "cannot look inside")
})

test_that("the print names the fastest, its ties, and noise that is left", {
  withr::local_seed(1)
  pair <- made_bench(c(306, 300), list(expression = c("old", "new")))
  expect_snapshot(print(pair, width = 80))
  keys <- list(expression = rep("f(size)", 5), size = list(32, 128, c(16, 16), 512, 2048))
  grid <- made_bench(c(90, 30.1, 30, 30.2), keys, 1:5 < 5, function(n) rnorm(n, 1, 0.02))
  expect_snapshot(print(grid, width = 80))
  expect_match(printed(pair[2, ]), "^'new' takes 300 .s of GPU time")
  expect_identical(format(grid), withr::with_options(c(OutDec = ","), format(grid)))
  expect_identical(
    printed(pair[c("expression", "ratio")]),
    " expression ratio 1 old 1.02 2 new 1.00"
  )
  expect_match(printed(pair[1, ]), "^ expression gputime")
})

test_that("two rounds that disagree say that little is known", {
  times <- simulated_times(c(10, 10), 2, function(n) c(1, 1, 1, 1, 1, 3, 3, 1))
  figures <- bench_figures(times, 2, "gputime", 0.005)
  x <- new_bench(list(expression = c("a", "b")), figures, c(TRUE, TRUE), 0.005)
  expect_match(printed(x), "unclear 1.73 very wide .* Each ran 4 times. Noise is over 100% in GPU")
})

test_that("a benchmark, or part of one, can be written as CSV", {
  x <- made_bench(c(306, 300), list(expression = c("old", "new")))
  file <- tempfile()
  utils::write.csv(x[2:1, ], file)
  expect_equal(
    utils::read.csv(file)[c("gputime", "samples")],
    data.frame(gputime = c(300, 306), samples = "<20 runs>")
  )
})

test_that("bad arguments are named before anything runs", {
  refuses <- function(call, pattern) expect_error(call, pattern, class = "rcuda_argument")
  refuses(cudaBench(), "expression to time is missing")
  refuses(do.call(cudaBench, alist(a = 1, b = )), "expression to time is missing") # nolint
  for (grid in list(1:3, list(), list(1:3), list(a = 1, a = 2), list(a = NULL), list(a = sum))) {
    refuses(cudaBench(stop(), grid = grid), "`grid` must be")
  }
  refuses(cudaBench(stop(), grid = data.frame(a = integer())), "`grid` must be")
  refuses(cudaBench(stop(), grid = list(ratio = 1)), "'ratio', which is a column")
  refuses(cudaBench(stop(), check = NA), "`check`")
  refuses(cudaBench(stop(), flush = "yes"), "`flush`")
  refuses(cudaBench(stop(), by = "cpu"), "`by`")
  refuses(cudaBench(stop(), noise = 5), "`noise`")
  refuses(cudaBench(stop(), maxTime = -1), "`maxTime`")
})

test_that("alternatives are timed on the GPU and by the clock, and nothing is disturbed", {
  result <- on_standin({
    profile <- profileCUDA(launch(1))
    set.seed(1)
    seed <- .Random.seed
    files <- list.files(tempdir())
    x <- cudaRange(
      "outer",
      cudaBench(
        launch(200),
        gap = {
          own <- cudaRange("inner", launch(200))
          Sys.sleep(0.004)
          .C("standin_launch_from_thread", 200)
        },
        check = FALSE,
        maxTime = 0.5
      )
    )
    list(
      x = x,
      is_kept = c(
        identical(lastCUDAProfile(), profile),
        identical(seed, .Random.seed),
        identical(files, list.files(tempdir())),
        !exists("own")
      ),
      walltime = cudaBench(gpu = launch(100), cpu = Sys.sleep(0.005), check = FALSE, maxTime = 0),
      chosen = cudaBench(launch(100), launch(100), by = "walltime", noise = 0.9, maxTime = Inf)
    )
  })
  x <- result$x
  expect_s3_class(x, c("CUDABench", "data.frame"), exact = TRUE)
  expect_named(x, c("expression", bench_columns))
  expect_equal(x$expression, c("launch(200)", "gap"))
  # The stand-in's kernels are loops on the CPU, which a busy machine can only lengthen.
  shortest <- function(time) vapply(x$samples, function(samples) min(samples[[time]]), 1)
  expect_equal(shortest("gputime"), c(200, 400), tolerance = 0.02)
  expect_true(all(shortest("walltime") > c(200, 4400)))
  expect_equal(vapply(x$samples, nrow, 1L), x$iterations)
  expect_equal(attr(x, "by"), "gputime")
  expect_equal(result$is_kept, rep(TRUE, 4))

  expect_equal(attr(result$walltime, "by"), "walltime")
  expect_equal(result$walltime$gputime > 0, c(TRUE, FALSE))
  expect_equal(result$walltime$iterations, c(4, 4))
  expect_equal(attr(result$chosen, "by"), "walltime")
  expect_equal(result$chosen$expression, c("launch(100)", "launch(100) #1"))
  expect_lte(largest_noise(result$chosen), 0.9)
})

test_that("a grid's values are seen, and a point that cannot launch loses no other", {
  result <- on_standin(env = c(STANDIN_RECORDS = "1"), {
    m <- loadModule(sample_kernel("dnorm.ptx"))
    p <- cudaMalloc(32)
    run <- function(size, code = 701) {
      make_fail("cuLaunchKernel", code, size == 2048)
      for (i in seq_len(abs(log2(size) - 8) + 1)) {
        .cuda(m$dnorm_kernel, p, 32L, 0, 1, gridDim = 1, blockDim = size)
      }
    }
    sizes <- list(size = c(2048, 32, 256))
    list(
      sizes = outcome_of(cudaBench(run(size), grid = sizes, maxTime = 0.2)),
      none = outcome_of(cudaBench(run(size), grid = list(size = 2048)))$error,
      no_grid = outcome_of(cudaBench(run(32), run(2048)))$error,
      fault = outcome_of(cudaBench(run(size, 700), grid = sizes))$error,
      crossed = cudaBench(
        a = run(u),
        b = run(u),
        grid = list(u = 1:2, v = list(1, 2:3)),
        maxTime = 0
      ),
      listed = cudaBench(
        run(u),
        grid = data.frame(u = c(256, 128), v = factor(c("x", "y"))),
        maxTime = 0
      )
    )
  })
  x <- result$sizes$value
  expect_equal(x$size, c(2048, 32, 256))
  expect_equal(x$gputime, c(NA, 4, 1), tolerance = 0.01)
  expect_equal(x$ratio, c(NA, 4, 1), tolerance = 0.01)
  expect_equal(as.character(x$verdict), c("failed", "slower", "fastest"))
  expect_equal(vapply(x$samples, nrow, 1L), x$iterations)
  expect_condition_like(result$sizes$warnings[[1]], "rcuda_driver", "1 row .* 'size = 2048'")
  expect_match(printed(x), "^'size = 256' is fastest")
  for (error in result[c("none", "no_grid", "fault")]) {
    expect_s3_class(error, "rcuda_driver")
  }
  expect_true(result$fault$restart)
  expect_equal(
    case_labels(bench_keys(result$crossed))[c(1, 2, 3, 8)],
    c("a with u = 1, v = 1", "b with u = 1, v = 1", "a with u = 2, v = 1", "b with u = 2, v = 2x3")
  )
  expect_equal(result$listed$v, c("x", "y"))
  expect_equal(result$listed$gputime, c(1, 2), tolerance = 0.01)
})

test_that("results are checked by their contents at the time, or by the user's function", {
  result <- on_standin({
    p <- cudaMalloc(3)
    written <- function(x) list(copyToDevice(x, to = p))
    attempt <- function(...) outcome_of(cudaBench(..., maxTime = 0))$error
    list(
      overwritten = attempt(a = written(1:3), b = written(c(1, 2, 4))),
      grid = attempt(written(1:3 * k), grid = list(k = 1:2)),
      strict = attempt(1, 1 + 1e-6, check = all.equal),
      passed = list(
        attempt(written(1:3 / 7), list(1:3 / 7), list(copyToPinned(1:3 / 7))),
        attempt(1, 2, check = FALSE),
        attempt(written(1:3), written(3:1), check = function(x, y) sum(x[[1]]) == sum(y[[1]]))
      )
    )
  })
  expect_condition_like(result$overwritten, "rcuda_argument", "'a' and 'b' do not agree.*3 and 4")
  expect_equal(result$overwritten$values, list(a = list(1:3), b = list(c(1, 2, 4))))
  expect_condition_like(result$grid, "rcuda_argument", "'k = 1' and 'k = 2'")
  expect_condition_like(result$strict, "rcuda_argument", "Mean relative difference")
  expect_equal(result$passed, list(NULL, NULL, NULL))
})

test_that("the cache is flushed before each timed run, and throttling is a warning", {
  result <- on_standin({
    # The stand-in has no cache.
    device <- utils::modifyList(getDeviceProperties(), list(l2CacheSize = 1024))
    utils::assignInNamespace("getDeviceProperties", function(...) device, "RCUDA")
    flushed <- cudaBench(launch(10), flush = TRUE, maxTime = 0)
    n_fills <- calls_to("cuMemsetD8_v2")
    warnings_at <- function(reasons) {
      Sys.setenv(STANDIN_CLOCK_REASONS = reasons, STANDIN_CLOCK_MHZ = "1500")
      outcome_of(cudaBench(launch(10), maxTime = 0))$warnings
    }
    list(
      idle = warnings_at("0x103"),
      hot = warnings_at("0x24"),
      fills = c(n_fills, calls_to("cuMemsetD8_v2")),
      iterations = flushed$iterations
    )
  })
  # cudaMalloc() fills once too.
  expect_equal(result$fills, rep(result$iterations + 1, 2))
  expect_length(result$idle, 0)
  expect_condition_like(result$hot[[1]], "rcuda_limit", "power cap and heat.*1,500 MHz, of 2,000")
})

test_that("the profiler is never shared, and is let go after an error or an interrupt", {
  result <- on_standin({
    error_of <- function(code) outcome_of(code)$error
    later <- function(action, n = 0) function() if ((n <<- n + 1) == 4) action() else launch(1)
    failing <- later(function() stop("mine"))
    interrupted <- later(function() {
      tools::pskill(Sys.getpid(), tools::SIGINT)
      Sys.sleep(10)
    })
    outer <- profileCUDA({
      in_profile <- error_of(cudaBench(launch(1)))
      launch(1)
    })
    list(
      busy = list(
        in_profile,
        error_of(cudaBench(profileCUDA(1))),
        error_of(cudaBench(cudaBench(1))),
        error_of(cudaBench(cudaStartProfiler())),
        error_of(cudaBench(cudaStopProfiler()))
      ),
      error = error_of(cudaBench(failing(), maxTime = 0)),
      interrupt = error_of(cudaBench(interrupted(), maxTime = 0)),
      last = identical(lastCUDAProfile(), outer) && nrow(outer) == 1,
      after = profileCUDA(launch(1))$range
    )
  })
  for (error in result$busy) {
    expect_s3_class(error, "rcuda_busy")
  }
  expect_equal(conditionMessage(result$error), "mine")
  expect_s3_class(result$interrupt, "interrupt")
  expect_true(result$last)
  expect_identical(result$after, NA_character_)
})

test_that("missing records are an error, not a short time", {
  silent <- on_standin(outcome_of(cudaBench(launch(1), maxTime = 0))$error, c(STANDIN_SILENT = "1"))
  expect_condition_like(silent, "rcuda_dropped", "stopped arriving")
  unrecorded <- on_standin({
    m <- loadModule(sample_kernel("dnorm.ptx"))
    outcome_of(cudaBench(.cuda(m$dnorm_kernel, 1:9, 9L, 0, 1, gridBy = 9), maxTime = 0))$error
  })
  expect_condition_like(unrecorded, "rcuda_dropped", "no record of any")
})
