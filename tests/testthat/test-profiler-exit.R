# Runs a script under Rscript, with `cache` as R's cache folder, and returns what it said.
run_job <- function(cache, ...) {
  script <- c(
    "library(RCUDA)",
    sprintf("dyn.load('%s')", standin_path()),
    "launch <- function() .C('standin_launch', 1)",
    ...
  )
  variables <- c(RCUDA_CUPTI = standin_path(), R_USER_CACHE_DIR = cache)
  callr::rscript(
    file_with(script, ".R"),
    env = variables,
    fail_on_status = FALSE,
    show = FALSE
  )$stderr
}

log_named_in <- function(said) {
  sub("(?s).*log is in '([^']*)'.*", "\\1", said, perl = TRUE)
}

test_that("the log of a job that fails outlives R, where the message says", {
  cache <- withr::local_tempdir()
  own <- withr::local_tempfile()
  jobs <- c(
    "profileCUDA({ launch(); stop('diverged') })",
    "tryCatch(profileCUDA({ launch(); stop('diverged') }), error = function(error) quit(status = 1))",
    "profileCUDA({ launch(); quit(status = 1) })",
    "cudaProfiler(); launch(); stop('diverged')",
    "try(profileCUDA({ launch(); stop('diverged') })); stop('failed')",
    "tryCatch(profileCUDA({ launch(); stop() }), finally = lastCUDAProfile())",
    "(function() { cudaProfiler(); on.exit(cudaStopProfiler()); launch(); stop('diverged') })()",
    sprintf("profileCUDA({ launch(); stop('diverged') }, '%s')", own)
  )
  logs <- vapply(jobs, function(job) log_named_in(run_job(cache, job)), "", USE.NAMES = FALSE)
  for (log in logs) {
    expect_equal(nrow(expect_silent(readCUDAProfile(log))), 1)
  }
  expect_setequal(list.files(cache, recursive = TRUE, full.names = TRUE), logs[1:7])
  expect_equal(logs[8], own)
  expect_equal(file.mode(dirname(logs[1])), as.octmode("700"))
})

test_that("a job that gets over its failure, or has none, leaves nothing", {
  cache <- withr::local_tempdir()
  jobs <- c(
    "try(profileCUDA(stop('once'))); info <- profileCUDA(launch())",
    "try(profileCUDA(stop('once'))); info <- lastCUDAProfile()",
    "log <- cudaProfiler(); launch(); cudaStopProfiler(); info <- readCUDAProfile(log)",
    "{ info <- profileCUDA(launch()); quit() }"
  )
  for (job in jobs) {
    expect_no_match(run_job(cache, job), "exiting|halted")
  }
  expect_length(list.files(cache, recursive = TRUE), 0)
})

test_that("only the newest kept logs stay, and nothing else there is touched", {
  cache <- withr::local_tempdir()
  withr::local_envvar(R_USER_CACHE_DIR = cache)
  kept <- vapply(
    1:13,
    function(i) {
      log <- log_named_in(keep_log(file_with(as.character(i))))
      Sys.setFileTime(log, Sys.time() - 100 + i)
      file.create(file.path(dirname(log), "notes.txt"))
      log
    },
    ""
  )
  expect_setequal(list.files(dirname(kept[1])), c(basename(kept[4:13]), "notes.txt"))
})

test_that("a second profiler does not end one that is capturing", {
  result <- with_standin({
    log <- cudaProfiler()
    standin("launch", 1)
    inner <- outcome_of(profileCUDA(stop("ran")))$error
    standin("launch", 1)
    cudaStopProfiler()
    outer <- readCUDAProfile(log)
    around <- profileCUDA({
      nested <- outcome_of(cudaProfiler())$error
      standin("launch", 1)
    })
    list(errors = list(inner, nested), counts = c(nrow(outer), nrow(around)))
  })
  expect_condition_like(result$errors[[1]], "rcuda_busy", "cudaProfiler.. is capturing")
  expect_condition_like(result$errors[[2]], "rcuda_busy", "profileCUDA.. is already running")
  expect_equal(result$counts, 2:1)
})

test_that("a start after profileCUDA() has finished a paused profiler is not silent", {
  result <- with_standin({
    cudaProfiler(start = FALSE)
    profileCUDA(standin("launch", 1))
    outcome_of(cudaStartProfiler())
  })
  expect_condition_like(result$warnings[[1]], "rcuda_dropped", "Nothing is captured")
})

test_that("many profiles in one command leave one callback, and none after it", {
  said <- run_job(
    withr::local_tempdir(),
    "count <- function() message('callbacks: ', length(getTaskCallbackNames()))",
    "{ for (i in 1:3) { cudaProfiler(); cudaStopProfiler(finish = TRUE) }; count() }",
    "count()"
  )
  expect_match(said, "callbacks: 1\ncallbacks: 0")
})
