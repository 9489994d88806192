code_folder <- function() {
  folder <- test_path("..", "..", "R")
  skip_if_not(dir.exists(folder), "no sources")
  folder
}

test_that("every file's prefix names a layer", {
  files <- list.files(code_folder())
  expect_equal(files[is.na(layer_of(files))], character())
})

test_that("no name is defined twice", {
  names <- definitions_in(code_folder())$name
  expect_equal(names[duplicated(names, incomparables = NA)], character())
})

test_that("references go only downwards, in small cycles, and only the model's to the side tables", {
  references <- file_references(code_folder())
  expect_equal(upward_references(references), character())
  expect_equal(large_cycles(references, 5), character())
  users <- references$from[references$name == "side_tables"]
  expect_equal(unique(layer_of(users)), match("model", names(layer_prefixes)))
})

test_that("a reference upwards and a cycle of six files are found", {
  folder <- withr::local_tempdir()
  writeLines(
    c("low <- function(x = high()) do.call('higher', list())", "own <- function(top) top"),
    file.path(folder, "base-a.R")
  )
  writeLines(c("high <- function() 1", "higher <- high", "top <- 1"), file.path(folder, "plot.R"))
  for (i in 1:6) {
    writeLines(
      sprintf("f%d <- function() f%d()", i, i %% 6 + 1),
      sprintf("%s/read-%d.R", folder, i)
    )
  }
  references <- file_references(folder)
  expect_equal(
    upward_references(references),
    c("base-a.R uses high of plot.R", "base-a.R uses higher of plot.R")
  )
  expect_equal(large_cycles(references, 5), toString(sprintf("read-%d.R", 1:6)))
  expect_equal(large_cycles(references, 6), character())
})
