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

test_that("eight threads may launch all through a stop", {
  skip_without_gpu()
  results <- in_new_process(libraries = workloads_path(), {
    work("launch_empty", 1L)
    replicate(10, simplify = FALSE, {
      outcome <- outcome_of(profileCUDA({
        work("start_background_launches", 8L)
        Sys.sleep(0.05)
        stopped <- Sys.time()
      }))
      seconds <- as.double(Sys.time() - stopped, units = "secs")
      work("stop_background_launches")
      problems <- c(outcome$warnings, outcome$error)
      list(streams = length(unique(outcome$value$streamid)), seconds = seconds, problems = problems)
    })
  })
  seconds <- vapply(results, `[[`, 1, "seconds")
  report_figures("shortest and longest stop under eight threads, s:", range(seconds))
  expect_equal(unlist(lapply(results, `[[`, "problems")), NULL)
  expect_equal(vapply(results, `[[`, 1, "streams"), rep(8, 10))
})

test_that("1,000 starts and stops round a graph leave nothing behind", {
  skip_without_gpu()
  for (finish in c(FALSE, TRUE)) {
    result <- in_new_process(variables = list(finish = finish), libraries = workloads_path(), {
      work("begin_graph")
      work("end_graph", status = -1L)
      log <- cudaProfiler(start = FALSE)
      cycles <- function(n) {
        for (i in seq_len(n)) {
          if (finish) {
            cudaProfiler(log)
          } else {
            cudaStartProfiler()
          }
          work("launch_graph", 1L)
          cudaStopProfiler(finish)
        }
        held_by_process()
      }
      # CUPTI is released after each of the first 100 profiles, and then stays attached.
      early <- cycles(10)
      early_growth <- cycles(80) - early
      before <- cycles(60)
      seconds <- system.time(after <- cycles(1000))[["elapsed"]]
      rows <- nrow(readCUDAProfile(log))
      list(early_growth = early_growth, growth = after - before, seconds = seconds, rows = rows)
    })
    report_figures(
      if (finish) "1,000 profiles:" else "1,000 starts and stops:",
      result$seconds,
      "s; growth in threads, descriptors, timers and MiB",
      result$growth
    )
    expect_equal(result$rows, if (finish) 4 else 4 * 1150)
    expect_equal(result$early_growth[1:3], c(threads = 0, descriptors = 0, timers = 0))
    expect_equal(result$growth[1:3], c(threads = 0, descriptors = 0, timers = 0))
    expect_lt(result$growth[["mib"]], 4)
  }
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

test_that("a full disk costs the log's end, which is counted and warned of", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    work("launch_empty", 1L)
    work("limit_files", 1e5)
    outcome <- outcome_of(profileCUDA(work("launch_empty", 5000L)))
    work("limit_files", 1e18)
    outcome
  })
  expect_setequal(warning_classes(result), c("rcuda_io", "rcuda_truncated", "rcuda_dropped"))
  n_lost <- count_events(cudaTable(result$value, "events"), "unwritten")
  expect_gt(nrow(result$value), 100)
  expect_equal(nrow(result$value) + n_lost, 5000)
})

test_that("a stalled disk overflows CUPTI, whose losses are counted, and the program goes on", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    work("launch_empty", 1L)
    launch <- function() work("launch_empty", 10000L)
    count_records <- function(x) {
      c(kept = nrow(x) + nrow(cudaTable(x, "api")), dropped = cudaTable(x, "runs")$dropped)
    }
    each <- count_records(profileCUDA(launch(), config = file_with("apitrace")))
    stalled <- outcome_of(profile_to_stalled_disk(replicate(120, launch())))
    list(each = each, stalled = count_records(stalled$value), classes = warning_classes(stalled))
  })
  report_figures("records kept and dropped behind a stalled disk:", result$stalled)
  expect_equal(result$classes, "rcuda_dropped")
  expect_gt(result$stalled[["dropped"]], 1e5)
  expect_equal(sum(result$stalled), 120 * sum(result$each), tolerance = 1e-4)
})

test_that("Ctrl-C while a stop waits for a kernel loses nothing", {
  skip_without_gpu()
  result <- in_new_process(libraries = workloads_path(), {
    ending <- outcome_of(profileCUDA({
      work("launch_spins", 1500, 1L)
      system(sprintf("(sleep 0.3; kill -INT %d)", Sys.getpid()), wait = FALSE)
    }))
    c(outcome_of(lastCUDAProfile()), ending = class(ending$error)[1])
  })
  expect_equal(result$ending, "interrupt")
  expect_equal(warning_classes(result), character())
  expect_equal(result$value$gputime, 1.5e6, tolerance = 0.01)
})

test_that("quitting or unloading the package while a kernel runs leaves a whole log", {
  skip_without_gpu()
  for (ending in expression(quit("no"), unloadNamespace("RCUDA"))) {
    log <- tempfile()
    variables <- list(log = log, ending = ending)
    in_new_process(variables = variables, libraries = workloads_path(), {
      cudaProfiler(log)
      work("launch_spins", 200, 1L)
      eval(ending)
      work("launch_empty", 10L)
    })
    expect_equal(expect_silent(readCUDAProfile(log))$gputime, 2e5, tolerance = 0.01)
  }
})
