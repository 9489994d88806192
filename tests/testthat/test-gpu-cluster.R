# Forks need a parent that has not initialised CUDA, so each test has a process of its own.

test_that("four workers on one GPU each have exactly their launches, and their lines", {
  skip_without_gpu()
  result <- in_new_process(variables = list(library = workloads_path()), {
    cluster <- new_workers(4, library)
    source(
      file_with(c("task <- function(n) {", "  .C('launch_empty', n)", "}")),
      keep.source = TRUE
    )
    log <- tempfile()
    whole <- outcome_of(profileCUDA(
      parallel::parLapply(cluster, 1:4 * 1000L, task),
      log,
      cluster = cluster
    ))
    pids <- worker_pids(cluster)
    killed <- outcome_of(profileCUDA(cluster = cluster, {
      parallel::parLapply(cluster, 1:4 * 10L, task)
      Sys.sleep(1)
      tools::pskill(pids[3], tools::SIGKILL)
      parallel::parLapply(cluster[-3], rep(100L, 3), task)
    }))
    parallel::stopCluster(cluster[-3])
    list(whole = whole, read_back = readCUDAProfile(log), killed = killed, pids = pids)
  })
  whole <- result$whole$value
  expect_length(result$whole$warnings, 0)
  expect_equal(kernel_counts(whole), by_worker(1:4 * 1000))
  expect_equal(kernel_lines(whole)[-1], rep(list(2L), 4))
  expect_equal(cudaTable(whole, "runs")$pid[-1], result$pids)
  expect_equal(unique(cudaTable(whole, "devices")$uuid), getDeviceProperties()$uuid)
  expect_identical(result$read_back, whole)

  expect_equal(kernel_counts(result$killed$value), by_worker(c(110, 120, 30, 140)))
  expect_equal(warning_classes(result$killed), "rcuda_worker")
  expect_match(
    conditionMessage(result$killed$warnings[[1]]),
    sprintf("Worker 3 \\(.*, pid %d\\) has died", result$pids[3])
  )
})

test_that("workers collect counters, and a caller with no GPU needs none", {
  skip_without_gpu()
  result <- in_new_process(variables = list(library = workloads_path()), {
    cluster <- new_workers(1, library)
    Sys.setenv(CUDA_VISIBLE_DEVICES = "")
    task <- function() .C("launch_empty", 2L)
    outcome_of(
      profileCUDA(
        parallel::clusterCall(cluster, task),
        counters = "inst_executed",
        cluster = cluster
      )
    )
  })
  expect_length(result$warnings, 0)
  expect_equal(kernel_counts(result$value), by_worker(2))
  expect_true(all(result$value$inst_executed > 0))
})

test_that("children are profiled if the parent has not initialised CUDA, whichever library they use", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    source(
      file_with(c("task <- function(n) {", "  .C('launch_empty', n)", "}")),
      keep.source = TRUE
    )
    list(
      native = outcome_of(profileCUDA(parallel::mclapply(c(3L, 50000L), task, mc.cores = 2))),
      ours = outcome_of(profileCUDA(parallel::mclapply(
        1:2,
        function(i) copyToDevice(1:9)[],
        mc.cores = 2
      ))),
      quiet = outcome_of(profileCUDA(parallel::mclapply(
        1:2,
        function(i) system("true"),
        mc.cores = 2
      ))),
      own = outcome_of(profileCUDA({
        own <- parallel::mclapply(2:3, function(n) profileCUDA(task(n)), mc.cores = 2)
        task(4L)
      })),
      owns = own
    )
  })
  for (outcome in result[1:4]) {
    expect_length(outcome$warnings, 0)
  }
  expect_equal(sort(unname(kernel_counts(result$native$value))), c(0, 3, 50000))
  expect_equal(kernel_lines(result$native$value)[-1], list(2L, 2L))
  expect_equal(as.vector(table(result$ours$value$run)), c(0, 2, 2))
  expect_equal(nrow(cudaTable(result$quiet$value, "runs")), 1)
  expect_equal(lapply(result$owns, `[[`, "srcline"), list(rep(2L, 2), rep(2L, 3)))
  expect_equal(unname(kernel_counts(result$own$value)), 4)
})

test_that("children are refused if the parent has initialised CUDA, and its log stays whole", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    fork <- function(task) {
      errors <- NULL
      outcome <- outcome_of(profileCUDA({
        work("launch_empty", 5L)
        errors <- parallel::mclapply(1:2, mc.cores = 2, function(i) outcome_of(task())$error)
        work("launch_empty", 6L)
      }))
      c(outcome, list(refusals = errors))
    }
    list(
      native = fork(function() work("launch_empty", 1L)),
      ours = fork(function() copyToDevice(1)),
      quiet = fork(function() NULL)
    )
  })
  for (outcome in result) {
    expect_equal(unname(kernel_counts(outcome$value)), 11)
    expect_true(cudaTable(outcome$value, "runs")$complete)
  }
  expect_length(result$quiet$warnings, 0)
  expect_equal(warning_classes(result$ours), "rcuda_worker")
  expect_match(conditionMessage(result$ours$warnings[[1]]), "CUDA refused")
  for (refusal in result$ours$refusals) {
    expect_condition_like(refusal, "rcuda_error", "fork")
  }
})
