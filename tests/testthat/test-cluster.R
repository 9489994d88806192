test_that("each worker has a run with its own launches and lines, and the log reads back the same", {
  script <- file_with(c(
    "task <- function(n) {",
    "  RCUDA::getNumDevices()",
    "  if (n == 1) .C('standin_launch', 1)",
    "  if (n == 2) for (i in 1:2) .C('standin_launch', 1)",
    "}"
  ))
  result <- with_standin(script = script, {
    source(script, keep.source = TRUE)
    cluster <- new_workers(2)
    log <- tempfile()
    outcome <- outcome_of(profileCUDA(
      parallel::parLapply(cluster, 1:2, task),
      log,
      cluster = cluster
    ))
    c(outcome, list(read_back = readCUDAProfile(log), pids = c(Sys.getpid(), worker_pids(cluster))))
  })
  info <- result$value
  expect_length(result$warnings, 0)
  expect_identical(result$read_back, info)
  expect_equal(kernel_counts(info), by_worker(1:2))
  expect_equal(cudaTable(info, "runs")$pid, result$pids)
  expect_equal(cudaTable(info, "runs")$complete, rep(TRUE, 3))
  expect_equal(kernel_lines(info)[-1], list(3L, 4L))
  expect_equal(summary(info, by = "call")$call, "FUN")

  for (format in c("csv", "keyvalue")) {
    copy <- tempfile()
    writeCUDAProfile(info, copy, format)
    expect_equal(cudaTable(readCUDAProfile(copy), "runs"), cudaTable(info, "runs"))
  }
})

test_that("with no source kept, a function written in the block reaches the workers unmarked", {
  info <- with_standin({
    cluster <- new_workers(1)
    code <- "profileCUDA(cluster = cluster, seen <- parallel::clusterCall(cluster, function() {
      .C('standin_launch', 7)
      attributes(body(sys.function()))
    }))"
    list(profile = eval(parse(text = code, keep.source = FALSE)), seen = seen)
  })
  expect_equal(kernel_counts(info$profile), by_worker(1))
  expect_equal(info$seen, list(NULL))
})

test_that("a caller with no driver has an empty run, and a remote log comes in pieces", {
  result <- in_new_process(
    variables = list(standin = standin_path()),
    env = c(RCUDA_CUPTI = standin_path()),
    {
      cluster <- new_workers(2, standin)
      # As on another machine, the caller's folder is out of reach.
      parallel::clusterEvalQ(cluster, {
        serve_open <- RCUDA:::serve_open
        elsewhere <- function(request) serve_open(replace(request, "folder", "/nowhere"))
        utils::assignInNamespace("serve_open", elsewhere, "RCUDA")
        utils::assignInNamespace("piece_bytes", 1000, "RCUDA")
      })
      outcome <- outcome_of(profileCUDA(cluster = cluster, {
        parallel::parLapply(cluster, c(30, 200), launch_kernels)
        during <- parallel::clusterEvalQ(cluster, list.files(tempdir()))
      }))
      c(
        outcome,
        list(during = during, after = parallel::clusterEvalQ(cluster, list.files(tempdir())))
      )
    }
  )
  expect_length(result$warnings, 0)
  expect_equal(kernel_counts(result$value), by_worker(c(30, 200)))
  expect_equal(lengths(result$during), c(1, 1))
  expect_equal(lengths(result$after), c(0, 0))
  expect_setequal(cudaIdleTime(result$value)$run, cudaTable(result$value, "runs")$run[-1])
})

test_that("starts and stops reach the workers, and each stop leaves a whole log", {
  result <- with_standin({
    cluster <- new_workers(2)
    launch <- function(n) parallel::clusterCall(cluster, launch_kernels, n)
    log <- cudaProfiler(start = FALSE, format = "keyvalue", cluster = cluster)
    launch(100)
    counts <- lapply(1:2, function(n) {
      cudaStartProfiler()
      launch(n)
      launch_kernels(5)
      cudaStopProfiler()
      launch(100)
      kernel_counts(readCUDAProfile(log))
    })
    cudaStopProfiler(finish = TRUE)
    list(counts = counts, last = outcome_of(lastCUDAProfile()), lines = readLines(log))
  })
  expect_equal(lapply(result$counts, unname), list(c(5, 1, 1), c(10, 3, 3)))
  expect_equal(kernel_counts(result$last$value), result$counts[[2]])
  expect_length(result$last$warnings, 0)
  expect_equal(sum(grepl("^method=", result$lines)), 16)
})

test_that("the config's text and the limits reach the workers, whose warnings come back named", {
  result <- with_standin({
    cluster <- new_workers(2)
    config <- file_with(c("streamid", "gridsise"))
    outcome_of(profileCUDA(
      parallel::parLapply(cluster, c(2, 9), launch_kernels),
      config = config,
      maxOperations = 5,
      cluster = cluster
    ))
  })
  expect_equal(kernel_counts(result$value), by_worker(c(2, 5)))
  expect_true("streamid" %in% names(result$value))
  expect_false("srcline" %in% names(result$value))
  expect_equal(warning_classes(result), c("rcuda_config", "rcuda_limit"))
  expect_match(
    conditionMessage(result$warnings[[2]]),
    "^Worker 2 \\(.*, pid [0-9]+\\): Capture ended"
  )
})

test_that("profiling leaves no trace on the workers or in the caller", {
  states <- with_standin({
    cluster <- new_workers(2)
    parallel::clusterSetRNGStream(cluster, 1)
    set.seed(1)
    state <- function() {
      workers <- parallel::clusterEvalQ(cluster, {
        list(
          .Random.seed,
          ls(all.names = TRUE),
          search(),
          list.files(tempdir()),
          RCUDA::lastCUDAProfile()
        )
      })
      list(workers, .Random.seed, list.files(tempdir()))
    }
    log <- file_with("")
    before <- state()
    profileCUDA(parallel::clusterCall(cluster, launch_kernels, 1), log, cluster = cluster)
    list(before, state())
  })
  expect_identical(states[[2]], states[[1]])
})

test_that("TRUE takes the default cluster, here one of forked workers", {
  info <- with_standin({
    task <- launch_kernels
    make_workers <- function() parallel::makeForkCluster(2)
    parallel::setDefaultCluster(make_workers())
    profileCUDA(parallel::parLapply(NULL, 1:2, task), cluster = TRUE)
  })
  expect_equal(kernel_counts(info), by_worker(1:2))
  expect_equal(summary(info, by = "call")$call, "FUN")
})

test_that("TRUE takes a future plan's workers, and unresolved futures keep their values", {
  skip_if_not_installed("future")
  result <- with_standin({
    gate <- tempfile()
    launch <- function(n) future::future(launch_kernels(n))
    future::plan("cluster", workers = new_workers(2, make = parallelly::makeClusterPSOCK))
    whole <- outcome_of(profileCUDA(future::value(lapply(c(3, 3), launch)), cluster = TRUE))
    pending <- outcome_of(profileCUDA(cluster = TRUE, {
      slow <- future::future({
        while (!file.exists(gate)) {
          Sys.sleep(0.05)
        }
        "slow"
      })
      quick <- launch(4)
    }))
    file.create(gate)
    list(whole = whole, pending = pending, values = future::value(list(slow, quick, launch(1))))
  })
  expect_length(result$whole$warnings, 0)
  expect_equal(sum(kernel_counts(result$whole$value)[-1]), 6)
  expect_equal(summary(result$whole$value, by = "call")$call, "launch_kernels")
  expect_equal(kernel_counts(result$pending$value), by_worker(c(0, 4)))
  expect_equal(warning_classes(result$pending), "rcuda_worker")
  expect_equal(result$values, list("slow", 4, 1))
})

test_that("an empty profile names `cluster` where R has workers, and only there", {
  said <- with_standin({
    alone <- printed(profileCUDA(1))
    cluster <- new_workers(1)
    c(alone, printed(profileCUDA(parallel::parLapply(cluster, 3, launch_kernels))))
  })
  expect_no_match(said[1], "cluster")
  expect_match(said[2], "R has workers, which were not profiled.*`cluster =")
})

test_that("four workers that were recorded on a GPU read back with their launches and lines", {
  info <- readCUDAProfile(test_path("fixtures", "workers.csv.gz"))
  expect_equal(kernel_counts(info), by_worker(c(6, 8, 10, 12)))
  expect_equal(kernel_lines(info)[-1], rep(list(15L), 4))
  expect_equal(summary(info, by = "call")$call[2], "FUN > follow_paths")
})

test_that("a wrong `cluster` is refused before anything runs", {
  expect_error(profileCUDA(stop("ran"), cluster = 4), "must be a cluster", class = "rcuda_argument")
  expect_error(
    profileCUDA(stop("ran"), cluster = TRUE),
    "no default cluster",
    class = "rcuda_argument"
  )
})
