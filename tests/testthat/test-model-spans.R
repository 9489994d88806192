test_that("a span's parent and the span at a moment are those that a search of all spans finds", {
  withr::local_seed(1)
  for (n in c(0, 1, 30, 300)) {
    spans <- data.frame(start = stats::runif(n, 0, 100), thread = sample(0:1, n, TRUE))
    spans$end <- spans$start + stats::rexp(n, 0.2)
    latest_open <- function(thread, begun_by, open_at) {
      rows <- which(spans$thread == thread & spans$start < begun_by & spans$end > open_at)
      c(rows[which.max(spans$start[rows])], NA)[1]
    }
    nested <- nest_spans(spans)
    middles <- (spans$start + spans$end) / 2
    expect_equal(nested$parent, as.integer(Map(latest_open, spans$thread, spans$start, middles)))
    expect_equal(nested$depth, known_or(nested$depth[nested$parent], 0L) + 1L)
    expect_equal(spans_at(0:110, 1L, nested), as.integer(Map(latest_open, 1L, 0:110, 0:110)))
  }
})

test_that("rounding neither nests neighbours nor separates a child from its parent", {
  spans <- list(name = c("a", "child", "b"), start = c(0, 6, 10.9), end = c(11, 11.1, 20))
  ranges <- nest_ranges(with_columns(new_table(spans), list(thread = 0L)))
  expect_equal(ranges$range, c("a", "a/child", "b"))
})

test_that("a profile's spans have parents, and their tables' columns as attributes", {
  x <- recorded_profile("training")
  ranges <- spans_of(x, "range")
  expect_equal(ranges$range, tree_paths(ranges$name, ranges$parent, "/"))
  calls <- spans_of(x, "api")
  expect_equal(calls$correlation, cudaTable(x, "api")$correlation[calls$record])
  inner <- which(!is.na(calls$parent))
  expect_equal(calls$thread[calls$parent[inner]], calls$thread[inner])
})

test_that("a range that is announced just before capture starts again holds that stretch's launches", {
  tables <- list(
    events = data.frame(event = c("start", "stop"), time = c(0, 1000, 2000, 3000), count = NA),
    rangemarks = data.frame(
      start = c(10, 1990),
      thread = 1L,
      depth = 1L,
      range = "serve",
      opens = "serve"
    ),
    api = data.frame(start = c(100, 2100, 2999), cputime = 5, thread = 1L, correlation = 1:3)
  )
  joined <- join_host(data.frame(id = 1:3, correlation = 1:3), tables)
  expect_equal(joined$operations$range, rep("serve", 3))
  expect_equal(joined$tables$ranges$end, c(1000, 3000))
})
