# These need packages that Debian lacks, so CI runs them through tools/test-newest-r.
skip_unless_tested_r_has <- function(package, version) {
  is_there <- in_new_process(
    requireNamespace(package, quietly = TRUE) && utils::packageVersion(package) >= version,
    list(package = package, version = version)
  )
  if (!is_there && Sys.getenv("RCUDA_REQUIRE_PACKAGES") == "1") {
    stop(package, " is missing, and RCUDA_REQUIRE_PACKAGES is set")
  }
  skip_if_not(is_there, paste("no", package, version))
}

test_that("a cluster of mirai's is profiled", {
  skip_unless_tested_r_has("mirai", "2.5.0")
  info <- with_standin({
    cluster <- new_workers(2, make = mirai::make_cluster)
    profileCUDA(parallel::parLapply(cluster, 3:4, launch_kernels), cluster = cluster)
  })
  expect_setequal(kernel_counts(info), c(0, 3, 4))
  expect_equal(summary(info, by = "call")$call, "FUN")
})

test_that("a cluster of mirai's that is stopped, in the code or before it, is named", {
  skip_unless_tested_r_has("mirai", "2.5.0")
  result <- with_standin({
    cluster <- new_workers(2, make = mirai::make_cluster)
    during <- outcome_of(profileCUDA(cluster = cluster, {
      parallel::parLapply(cluster, 3:4, launch_kernels)
      parallel::stopCluster(cluster)
    }))
    list(during = during, before = outcome_of(profileCUDA(1, cluster = cluster)))
  })
  expect_setequal(kernel_counts(result$during$value), c(0, 3, 4))
  for (outcome in result) {
    expect_condition_like(outcome$warnings[[1]], "rcuda_worker", "Worker 2.* was stopped")
  }
})

test_that("TRUE takes mirai's daemons, with or without a dispatcher, and leaves their random numbers", {
  skip_unless_tested_r_has("mirai", "2.5.0")
  for (dispatcher in c(TRUE, FALSE)) {
    result <- with_standin(dispatcher = dispatcher, {
      start <- function() {
        mirai::daemons(3, dispatcher = dispatcher, seed = 1)
        mirai::everywhere(dyn.load(Sys.getenv("RCUDA_CUPTI")))[]
      }
      work <- function() {
        mirai::mirai_map(
          1:6,
          function(n, f) c(f(n), stats::runif(1)),
          .args = list(f = launch_kernels)
        )[]
      }
      start()
      unseen <- profileCUDA(plain <- work())
      mirai::daemons(0)
      start()
      outcome <- outcome_of(profileCUDA(profiled <- work(), cluster = TRUE))
      again <- profileCUDA(work(), cluster = TRUE)
      mirai::daemons(0)
      list(
        said = printed(unseen),
        outcome = outcome,
        again = again,
        plain = plain,
        profiled = profiled
      )
    })
    expect_match(result$said, "`cluster = TRUE`")
    expect_length(result$outcome$warnings, 0)
    for (info in list(result$outcome$value, result$again)) {
      expect_named(kernel_counts(info), c("caller", paste("worker", 1:3)))
      expect_equal(sum(kernel_counts(info)), 21)
    }
    expect_identical(result$profiled, result$plain)
  }
})

test_that("a daemon that is still busy at the end is named, and keeps its records and its result", {
  skip_unless_tested_r_has("mirai", "2.5.0")
  result <- with_standin({
    gate <- tempfile()
    mirai::daemons(2)
    mirai::everywhere(dyn.load(Sys.getenv("RCUDA_CUPTI")))[]
    slow <- function() {
      launch_kernels(2)
      while (!file.exists(gate)) {
        Sys.sleep(0.05)
      }
      "slow"
    }
    outcome <- outcome_of(profileCUDA(cluster = TRUE, {
      pending <- mirai::mirai(slow(), slow = slow, launch_kernels = launch_kernels, gate = gate)
      mirai::mirai(f(5), f = launch_kernels)[]
    }))
    file.create(gate)
    values <- list(pending[], mirai::mirai(1 + 1)[])
    mirai::daemons(0)
    list(outcome = outcome, values = values)
  })
  expect_setequal(kernel_counts(result$outcome$value), c(0, 2, 5))
  expect_condition_like(result$outcome$warnings[[1]], "rcuda_worker", "was busy")
  expect_equal(result$values, list("slow", 2))
})

test_that("a worker that future starts in place of a dead one is profiled too", {
  skip_unless_tested_r_has("future", "1.40.0")
  result <- with_standin({
    future::plan("multisession", workers = I(2))
    launch <- function(n) {
      future::future({
        dyn.load(Sys.getenv("RCUDA_CUPTI"))
        launch_kernels(n)
      })
    }
    unseen <- printed(profileCUDA(future::value(launch(1))))
    future::value(lapply(1:2, launch))
    # A worker that is started later finds the stand-in as it would the driver.
    dir.create(folder <- tempfile())
    file.symlink(Sys.getenv("RCUDA_CUPTI"), file.path(folder, "libcuda.so.1"))
    Sys.setenv(LD_LIBRARY_PATH = paste(folder, Sys.getenv("LD_LIBRARY_PATH"), sep = ":"))
    outcome <- outcome_of(profileCUDA(cluster = TRUE, {
      future::value(launch(3))
      try(
        future::value(future::future({
          Sys.sleep(1)
          tools::pskill(Sys.getpid(), tools::SIGKILL)
        })),
        silent = TRUE
      )
      future::value(launch(5))
    }))
    list(
      unseen = unseen,
      outcome = outcome,
      is_restored = !bindingIsActive("workers", future::plan("backend")),
      later = future::value(launch(2))
    )
  })
  expect_match(result$unseen, "`cluster = TRUE`")
  expect_equal(kernel_counts(result$outcome$value), by_worker(c(3, 0, 5), c(1, 2, 1)))
  expect_condition_like(
    result$outcome$warnings[[1]],
    "rcuda_worker",
    "Worker 1 .* has died, and future started another"
  )
  expect_no_match(conditionMessage(result$outcome$warnings[[1]]), "was stopped")
  expect_true(result$is_restored)
  expect_equal(result$later, 2)
})
