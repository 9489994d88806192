test_that("a kill in a quiet stretch keeps all that finished a second before", {
  skip_without_gpu()
  log <- tempfile()
  expect_error(
    class = "callr_status_error",
    in_new_process(variables = list(log = log), libraries = workloads_path(), {
      cudaProfiler(log)
      work("launch_empty", 5000L)
      Sys.sleep(1)
      tools::pskill(Sys.getpid(), tools::SIGKILL)
    })
  )
  expect_warning(info <- readCUDAProfile(log), class = "rcuda_truncated")
  expect_equal(sum(info$gputime > 0), 5000)
})

test_that("a context that is destroyed in mid-profile keeps its operations", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    outcome_of(profileCUDA({
      work("launch_empty", 30L)
      work("reset_device")
      work("launch_empty", 40L)
    }))
  })
  expect_equal(warning_classes(result), character())
  kernels <- result$value[result$value$kind == "kernel", ]
  expect_equal(rle(kernels$context)$lengths, c(30, 40))
  expect_gt(min(kernels$gputime), 0)
})

test_that("eight threads may launch through every start and stop", {
  skip_without_gpu()
  results <- in_new_process(libraries = workloads_path(), {
    work("launch_empty", 1L)
    work("start_background_launches", 8L)
    results <- replicate(10, simplify = FALSE, {
      outcome <- outcome_of(profileCUDA(Sys.sleep(0.05)))
      list(rows = NROW(outcome$value), problems = c(outcome$warnings, outcome$error))
    })
    work("stop_background_launches")
    results
  })
  expect_equal(unlist(lapply(results, `[[`, "problems")), NULL)
  expect_gt(min(vapply(results, `[[`, 1, "rows")), 100)
})

test_that("1,000 starts and stops round a graph leave no thread or descriptor behind", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    work("begin_graph")
    work("end_graph", status = -1L)
    cycles <- function(n) {
      log <- cudaProfiler(start = FALSE)
      for (i in seq_len(n)) {
        cudaStartProfiler()
        work("launch_graph", 1L)
        cudaStopProfiler()
      }
      cudaStopProfiler(finish = TRUE)
      held <- lengths(lapply(c("/proc/self/task", "/proc/self/fd"), list.files))
      list(held = held, rows = nrow(readCUDAProfile(log)))
    }
    list(before = cycles(10), after = cycles(1000))
  })
  expect_equal(result$after$rows, 4 * 1000)
  expect_equal(result$after$held, result$before$held)
})

test_that("a log that is deleted during capture is written again, whole", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    log <- tempfile()
    outcome_of(profileCUDA(file = log, {
      work("launch_empty", 30L)
      unlink(log)
      work("launch_empty", 40L)
    }))
  })
  expect_condition_like(result$warnings[[1]], "rcuda_io", "was deleted during capture")
  expect_equal(nrow(result$value), 70)
})
