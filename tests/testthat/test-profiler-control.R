test_that("a real GPU's records go through the decoder, the writer and the reader", {
  info <- with_standin(profileCUDA(play_recording()))
  copies <- paste0("memcpy", c("HtoD", "HtoD", "DtoD", "DtoH", "HtoD", "HtoA", "AtoH", "HtoD"))
  expect_equal(info$name, c(copies, "memset", "hungry<4>", "spin", rep("empty", 3), "memset"))
  expect_equal(info$memtransfersize, c(1000 * 1:9, rep(NA, 5), 4096))
  expect_equal(info$memtransferdir[1:9], c(1, 1, 3, 2, 1, 1, 2, 1, NA))
  expect_equal(info$memtransferhostmemtype[1:4], c(0, 1, 2, 1))
  expect_equal(
    unlist(
      info[
        10,
        c(
          paste0("gridsize", c("X", "Y", "Z")),
          "threadblocksizeX",
          "dynsmemperblock",
          "stasmemperblock",
          "occupancy"
        )
      ],
      use.names = FALSE
    ),
    c(4, 3, 2, 256, 40000, 1024, 5 * 256 / 2048)
  )
  expect_equal(info$gputime[11], 5000, tolerance = 0.01)

  api <- cudaTable(info, "api")
  calls <- api[match(info$correlation, api$correlation), ]
  expect_equal(
    calls$name[c(1, 2, 11:15)],
    c("cudaMemcpy", "cudaMemcpyAsync", "cudaLaunchKernel", rep("cudaGraphLaunch", 4))
  )
  expect_identical(calls$cputime, info$cputime)
  expect_equal(calls$id, info$id[c(1:12, 12, 12, 12)])
  expect_equal(unique(api$thread), 0)
  memory <- cudaTable(info, "memory")
  expect_equal(memory$action, rep(c("alloc", "free"), each = 4))
  expect_equal(memory$kind[1:4], c("pinned", "device", "device", "array"))
  expect_equal(cudaTable(info, "devices")$name, "Stand-in, #0")
})

test_that("times do not depend on the rate of CUPTI's clock, nor pairing on where buffers end", {
  usual <- with_standin(profileCUDA(play_recording()))
  ticking <- with_standin(env = c(STANDIN_TICKS_PER_NS = "2.1"), profileCUDA(play_recording()))
  expect_equal(ticking[c("gputime", "cputime")], usual[c("gputime", "cputime")], tolerance = 1e-3)
  switched <- with_standin({
    log <- cudaProfiler()
    play_recording()
    cudaStopProfiler()
    Sys.setenv(STANDIN_TICKS_PER_NS = "2.1")
    cudaStartProfiler()
    play_recording()
    cudaStopProfiler()
    readCUDAProfile(log)
  })
  expect_equal(switched$gputime, rep(usual$gputime, 2), tolerance = 1e-3)
  split <- with_standin(env = c(STANDIN_BUFFER_BYTES = "240"), profileCUDA(play_recording()))
  expect_identical(split[c("gputime", "cputime")], usual[c("gputime", "cputime")])
})

test_that("an operation whose call has no record has no cputime", {
  info <- with_standin(env = c(STANDIN_NO_CALLS = "1"), profileCUDA(play_recording()))
  expect_identical(info$cputime, rep(NA_real_, recorded_operations))
})

test_that("the driver is told of the set-up, starts and stops, and CUDA is left uninitialised", {
  result <- with_standin({
    log <- cudaProfiler()
    cudaStopProfiler()
    cudaStartProfiler()
    cudaStopProfiler(finish = TRUE)
    list(
      calls = calls_to("cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop", "cuInit"),
      log = readLines(log)
    )
  })
  expect_equal(result$calls, c(1, 2, 2, 0))
  expect_true("# RCUDA_PROFILER_INITIALIZE 801 CUDA_ERROR_NOT_SUPPORTED" %in% result$log)
})

test_that("with no profiler set up, start and stop only mark a region", {
  calls <- with_standin({
    createContext()
    cudaStartProfiler()
    cudaStopProfiler()
    calls_to("cuProfilerStart", "cuProfilerStop", "cuptiSubscribe", "cuptiActivityEnable")
  })
  expect_equal(calls, c(1, 1, 0, 0))
})

test_that("nothing is recorded between a stop and the next start, nor counted as wall time", {
  result <- with_standin({
    log <- cudaProfiler(start = FALSE)
    rows <- function() nrow(readCUDAProfile(log))
    play_recording()
    outcome_of(list(
      counts = c(
        rows(),
        replicate(2, {
          cudaStartProfiler()
          cudaStartProfiler()
          play_recording()
          cudaStopProfiler()
          cudaStopProfiler()
          play_recording()
          rows()
        })
      ),
      info = lastCUDAProfile()
    ))
  })
  expect_length(result$warnings, 0)
  expect_equal(result$value$counts, recorded_operations * 0:2)
  intervals <- capture_intervals(cudaTable(result$value$info, "events"))
  expect_gt(intervals$start[2] - intervals$end[1], 5000)
  expect_equal(cudaTable(result$value$info, "runs")$walltime, sum(intervals$end - intervals$start))
})

test_that("delay and duration take a window", {
  info <- with_standin(profileCUDA(delay = 1, duration = 1, {
    for (pause in c(1.4, 1.2, 0)) {
      play_recording()
      Sys.sleep(pause)
    }
  }))
  expect_equal(nrow(info), recorded_operations)
  expect_gt(min(info$start), 1e6)
})

test_that("capture ends at maxOperations, with one warning", {
  result <- with_standin({
    limited <- outcome_of({
      log <- cudaProfiler(maxOperations = 20)
      for (round in 1:3) {
        cudaStartProfiler()
        play_recording()
        cudaStopProfiler()
      }
      readCUDAProfile(log)
    })
    list(
      limited = limited,
      exact = outcome_of(profileCUDA(play_recording(), maxOperations = recorded_operations))
    )
  })
  expect_equal(warning_classes(result$limited), "rcuda_limit")
  expect_equal(result$limited$value$id, 1:20)
  expect_false(anyNA(result$limited$value$cputime))
  expect_match(printed(result$limited$value), "ended early, at maxOperations")
  expect_length(result$exact$warnings, 0)
})

test_that("CUPTI is released only where that is safe", {
  releases <- function(setup = NULL, env = character()) {
    with_standin(setup = substitute(setup), env = env, {
      createContext()
      eval(setup)
      info <- suppressWarnings(profileCUDA(play_recording()))
      c(calls_to("cuptiFinalize"), nrow(info))
    })
  }
  expect_equal(releases(), c(1, recorded_operations))
  expect_equal(releases(env = c(STANDIN_CUPTI_VERSION = "23")), c(0, recorded_operations))
  expect_equal(releases(make_fail("cuptiSubscribe", 39)), c(0, recorded_operations))
  expect_equal(
    releases(make_fail("cuCtxSynchronize", 700), c(STANDIN_UNFINISHED = "1")),
    c(0, recorded_operations)
  )
  expect_equal(releases(env = c(STANDIN_SILENT = "1")), c(0, 0))
  expect_equal(releases(env = c(STANDIN_SILENT = "1", STANDIN_DROPPED = "5")), c(0, 0))
})

test_that("lost records are counted in the log and warned of", {
  lose <- function(...) {
    with_standin(env = c(...), {
      createContext()
      outcome_of(profileCUDA(play_recording()))
    })
  }
  dropped <- lose(STANDIN_DROPPED = "7")
  expect_condition_like(dropped$warnings[[1]], "rcuda_dropped", "dropped 7 records")
  expect_equal(cudaTable(dropped$value, "runs")$dropped, 7)
  unfinished <- lose(STANDIN_UNFINISHED = "1")
  expect_condition_like(unfinished$warnings[[1]], "rcuda_dropped", "no times for 5 operations")
  expect_equal(is.na(unfinished$value$gputime), unfinished$value$kind == "kernel")
  expect_condition_like(
    lose(STANDIN_SILENT = "1")$warnings[[1]],
    "rcuda_dropped",
    "another profiler"
  )
})

test_that("a new profiler finishes the one before, but a refused one leaves it running", {
  result <- with_standin({
    first <- cudaProfiler()
    play_recording()
    try(cudaProfiler(config = "absent"), silent = TRUE)
    play_recording()
    second <- cudaProfiler()
    play_recording()
    cudaStopProfiler()
    outcome_of(c(nrow(readCUDAProfile(first)), nrow(readCUDAProfile(second))))
  })
  expect_equal(result$value, recorded_operations * 2:1)
  expect_length(result$warnings, 0)
})

test_that("a CUPTI that refuses is an error before the expression runs, and leaves nothing open", {
  result <- with_standin({
    log <- file_with(old_header)
    make_fail("cuptiActivityRegisterCallbacks", 39, times = 1)
    held <- outcome_of(profileCUDA(stop("ran"), log))$error
    make_fail("cuptiActivityEnable", 15, times = 1)
    broken <- outcome_of(profileCUDA(stop("ran")))$error
    list(
      held = held,
      log = readLines(log),
      broken = broken,
      rows = nrow(profileCUDA(play_recording()))
    )
  })
  expect_condition_like(result$held, "rcuda_busy", "Nsight")
  expect_equal(result$log, old_header)
  expect_condition_like(result$broken, "rcuda_driver", "start tracing")
  expect_equal(result$rows, recorded_operations)
})

test_that("the log is whole when R quits, and holds what had finished when R is killed", {
  log <- tempfile()
  with_standin(log = log, {
    cudaProfiler(log)
    play_recording()
  })
  expect_equal(nrow(expect_silent(readCUDAProfile(log))), recorded_operations)
  expect_error(
    class = "callr_status_error",
    with_standin(log = log, {
      cudaProfiler(log)
      play_recording()
      Sys.sleep(1.5)
      tools::pskill(Sys.getpid(), tools::SIGKILL)
    })
  )
  expect_warning(info <- readCUDAProfile(log), class = "rcuda_truncated")
  expect_equal(nrow(info), recorded_operations)
})

test_that("bad limits are refused by name", {
  bad <- list(
    delay = -1,
    delay = Inf,
    duration = 0,
    duration = "1",
    maxOperations = 0.5,
    maxOperations = NA,
    start = NA,
    file = 1
  )
  for (i in seq_along(bad)) {
    expect_error(do.call(cudaProfiler, bad[i]), names(bad)[i], class = "rcuda_argument")
  }
})

test_that("a profiler takes no field that its constructor does not name", {
  profiler <- new_profiler(tempfile(), 1)
  expect_error(profiler$unknown <- 1, "locked|cannot add")
})
