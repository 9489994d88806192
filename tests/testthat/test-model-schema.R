test_that("every table that the profiler records has a schema, and a known option if it names one", {
  logs <- test_path("fixtures", c("blocks.csv", "counters.csv", "hotlines.csv", "timers.csv"))
  profiles <- c(lapply(logs, readCUDAProfile), list(recorded_profile("training")))
  expect_equal(setdiff(unlist(lapply(profiles, table_names)), names(schemas)), character())
  options <- c(unlist(lapply(schemas, `[[`, "option")), options_giving(advice_inputs))
  expect_equal(setdiff(options, .Call(rcuda_c_parse_config, raw())$known_words), character())
})

test_that("a table that a profile lacks is empty inside the package, and an error for a user", {
  x <- readCUDAProfile(example_log())
  expect_equal(dim(table_of(x, "blocks")), c(0, 6))
  expect_equal(levels(table_of(x, "blocks")$run), levels(x$run))
  expect_error(cudaTable(x, "pcsamples"), "option 'pcsampling'", class = "rcuda_argument")
})
