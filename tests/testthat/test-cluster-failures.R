worker_warning <- function(outcome) {
  expect_equal(warning_classes(outcome), "rcuda_worker")
  conditionMessage(outcome$warnings[[1]])
}

test_that("a worker that is killed is named, and keeps what it had logged", {
  result <- with_standin({
    cluster <- new_workers(2)
    pid <- worker_pids(cluster)[1]
    outcome <- outcome_of(profileCUDA(cluster = cluster, {
      parallel::parLapply(cluster, 3:4, launch_kernels)
      Sys.sleep(1.5)
      tools::pskill(pid, tools::SIGKILL)
      parallel::clusterCall(cluster[2], launch_kernels, 1)
    }))
    again <- outcome_of(profileCUDA(
      parallel::clusterCall(cluster[2], launch_kernels, 2),
      cluster = cluster
    ))
    c(outcome, list(pid = pid, again = again))
  })
  expect_equal(kernel_counts(result$value), by_worker(c(3, 5)))
  expect_equal(cudaTable(result$value, "runs")$complete, c(TRUE, FALSE, TRUE))
  expect_match(worker_warning(result), sprintf("Worker 1 \\(.+, pid %d\\) has died", result$pid))
  expect_equal(kernel_counts(result$again$value), by_worker(2, numbers = 2))
  expect_match(worker_warning(result$again), "Worker 1 \\(localhost\\) has died")
})

test_that("workers that cannot take part are named in one warning, and cost only their own records", {
  result <- with_standin({
    cluster <- new_workers(6, character())
    on_worker <- function(i, code) parallel::clusterCall(cluster[i], eval, substitute(code))
    on_worker(c(1, 5, 6), is.null(dyn.load(Sys.getenv("RCUDA_CUPTI"))))
    on_worker(2, assign(".lib.loc", .Library, environment(.libPaths)))
    on_worker(3, utils::assignInNamespace("worker_protocol", NULL, asNamespace("RCUDA")))
    on_worker(5, RCUDA::cudaProfiler())
    on_worker(6, Sys.setenv(CUDA_VISIBLE_DEVICES = ""))
    outcome <- outcome_of(profileCUDA(
      parallel::clusterCall(cluster[c(1, 5)], launch_kernels, 2),
      cluster = cluster
    ))
    own <- on_worker(5, {
      RCUDA::cudaStopProfiler()
      nrow(RCUDA::lastCUDAProfile())
    })
    c(outcome, own = own, has_driver = unlist(on_worker(4, RCUDA::getNumDevices() > 0)))
  })
  text <- worker_warning(result)
  expect_equal(kernel_counts(result$value)[1:2], by_worker(2))
  expect_match(text, "Worker 2 [^\n]* lacks RCUDA")
  expect_match(text, "Worker 3 [^\n]* has RCUDA [0-9.]+, which cannot take part")
  expect_equal(grepl("Worker 4 [^\n]* No usable NVIDIA driver", text), !result$has_driver)
  expect_match(text, "Worker 5 [^\n]* is already being profiled")
  expect_match(text, "Worker 6 [^\n]* has no GPU")
  expect_equal(result$own, 2)
})

test_that("if no process can be profiled, nothing runs and the file is left alone", {
  skip_if(getNumDevices() > 0, "there is a GPU")
  cluster <- parallel::makeCluster(1)
  on.exit(parallel::stopCluster(cluster))
  log <- file_with(old_header)
  expect_error(
    profileCUDA(stop("ran"), log, cluster = cluster),
    "Neither the caller nor any worker",
    class = "rcuda_no_device"
  )
  expect_equal(readLines(log), old_header)
  expect_false(profiler_is_open())
})

test_that("answers that the user has not read are still there, in order, after an error", {
  result <- with_standin({
    cluster <- new_workers(2)
    outcome <- outcome_of(profileCUDA(cluster = cluster, {
      parallel:::sendCall(cluster[[1]], launch_kernels, list(3), tag = "first")
      parallel:::sendCall(cluster[[1]], numeric, list(2e6))
      parallel:::sendCall(cluster[[2]], function() stop(Sys.sleep(0.5), "theirs"), list())
      stop("ours")
    }))
    answers <- lapply(cluster[c(1, 1, 2)], parallel:::recvData)
    c(
      outcome,
      list(
        answers = answers,
        last = lastCUDAProfile(),
        after = parallel::parSapply(cluster, 1:2, sqrt)
      )
    )
  })
  expect_condition_like(result$error, "simpleError", "ours")
  expect_equal(result$answers[[1]][c("value", "tag")], list(value = 3, tag = "first"))
  expect_equal(result$answers[[2]]$value, numeric(2e6))
  expect_false(result$answers[[3]]$success)
  expect_equal(result$after, sqrt(1:2))
  expect_equal(kernel_counts(result$last), by_worker(c(3, 0)))
})

test_that("an interrupt does not wait for a busy worker, whose connection stays in step", {
  result <- with_standin({
    cluster <- new_workers(2)
    gate <- tempfile()
    wait <- function(gate) {
      while (!file.exists(gate)) {
        Sys.sleep(0.05)
      }
      "waited"
    }
    outcome <- outcome_with_stderr(profileCUDA(cluster = cluster, {
      parallel::parLapply(cluster, 1:2, launch_kernels)
      parallel:::sendCall(cluster[[1]], wait, list(gate))
      tools::pskill(Sys.getpid(), tools::SIGINT)
      Sys.sleep(10)
    }))
    last <- lastCUDAProfile()
    at_start <- outcome_of(profileCUDA(1, cluster = cluster))
    file.create(gate)
    answer <- parallel:::recvResult(cluster[[1]])
    again <- outcome_of(profileCUDA(
      parallel::parLapply(cluster, 5:6, launch_kernels),
      cluster = cluster
    ))
    c(outcome, list(last = last, at_start = at_start, answer = answer, again = again))
  })
  expect_s3_class(result$error, "interrupt")
  expect_match(result$stderr, "Worker 1 .* was busy")
  expect_equal(kernel_counts(result$last), by_worker(1:2))
  expect_match(worker_warning(result$at_start), "Worker 1 .* was busy")
  expect_equal(result$answer, "waited")
  expect_length(result$again$warnings, 0)
  expect_equal(kernel_counts(result$again$value), by_worker(5:6))
})

test_that("a cluster that is stopped in the code is not written to, nor is its connections' successor", {
  result <- with_standin({
    cluster <- new_workers(1)
    path <- tempfile()
    outcome <- outcome_of(profileCUDA(cluster = cluster, {
      parallel::clusterCall(cluster, launch_kernels, 3)
      parallel::stopCluster(cluster)
      successors <- replicate(2, file(path, "ab"), simplify = FALSE)
    }))
    is_reused <- cluster[[1]]$con %in% unlist(successors)
    lapply(successors, close)
    c(outcome, list(is_reused = is_reused, size = file.size(path)))
  })
  expect_true(result$is_reused)
  expect_equal(result$size, 0)
  expect_equal(kernel_counts(result$value), by_worker(3))
  expect_match(worker_warning(result), "Worker 1 .* was stopped")
})

test_that("a task cannot profile itself while its worker is being profiled, which goes on", {
  result <- with_standin({
    cluster <- new_workers(1)
    parallel::clusterExport(cluster, "launch_kernels")
    outcome <- outcome_of(profileCUDA(cluster = cluster, {
      own <- parallel::clusterEvalQ(cluster, {
        launch_kernels(1)
        refusal <- tryCatch(RCUDA::profileCUDA(stop("ran")), error = identity)
        launch_kernels(2)
        refusal
      })
    }))
    c(outcome, list(own = own[[1]]))
  })
  expect_s3_class(result$own, "rcuda_busy")
  expect_equal(kernel_counts(result$value), by_worker(3))
  expect_length(result$warnings, 0)
})

test_that("a worker whose task finishes the profiler is named", {
  result <- with_standin({
    cluster <- new_workers(1)
    parallel::clusterExport(cluster, "launch_kernels")
    outcome_of(profileCUDA(cluster = cluster, {
      parallel::clusterEvalQ(cluster, {
        launch_kernels(1)
        RCUDA::cudaStopProfiler(finish = TRUE)
        launch_kernels(2)
      })
    }))
  })
  expect_equal(kernel_counts(result$value), by_worker(1))
  expect_match(worker_warning(result), "Worker 1 .* ended its capture early")
})

test_that("half a line at the end of a dead process's log does not spoil the next run", {
  whole <- system.file("extdata", "dnorm.csv", package = "RCUDA")
  cut <- file_with(utils::head(read_bytes(whole), -20))
  log <- file_with(read_bytes(whole))
  append_processes(log, c(empty = file_with(raw()), cut = cut, whole = whole), "caller")
  expect_warning(info <- readCUDAProfile(log), class = "rcuda_truncated")
  runs <- cudaTable(info, "runs")
  expect_equal(runs$process, c("caller", "cut", "whole"))
  expect_equal(runs$complete, c(TRUE, FALSE, TRUE))
  expect_equal(runs$walltime[1], runs$walltime[3])

  window <- cudaTable(suppressWarnings(readCUDAProfile(log, from = 0.01, to = 100)), "runs")
  expect_equal(window$walltime[1], window$walltime[3])
})
