# From the second forward pass of the training loop to the end of its update.
second_step <- function(x) {
  ranges <- cudaTable(x, "ranges")
  c(ranges$start[ranges$name == "forward"][2], ranges$end[ranges$name == "update"][2])
}

test_that("a timeline names its lanes, wide spans, colours and times", {
  x <- readCUDAProfile(example_log())
  expect_drawn(
    expect_identical(expect_invisible(plot(x)), x),
    c(
      "4 GPU operations on NVIDIA H200",
      c("R", "CUDA calls", "Stream 7"),
      c("m = loadModule(ptx)", "x = rnorm(N)", "cuModuleLoadDataEx"),
      c("kernel", "copy to host", "garbage collection", "100 ms")
    )
  )
  training <- recorded_profile("training")
  expect_drawn(
    plot(training, xlim = second_step(training)),
    c("Ranges", "forward", "backward", "CUDA calls, thread 1")
  )
})

test_that("xlim is in the microseconds of `start`, and a narrow view counts from a round time", {
  x <- readCUDAProfile(example_log())
  text <- drawn_text(plot(x, xlim = x$start[3] + c(-1, 6)))$text
  expect_true(all(c("dnorm_kernel", "Time after 0.33532 s", "6 \u00b5s") %in% text))
  expect_false("copy to host" %in% text)
  expect_match(text, "is an estimate", all = FALSE)
  expect_drawn(plot(x, xlim = c(360e3, NA)), c("memcpyDtoH", "376 ms"))
  expect_equal(timeline_extent(x[3, ]), x$start[3] + c(0, x$gputime[3]))
  for (bad in list(1, c(2, 1), c(0, Inf), c("a", "b"))) {
    expect_error(plot(x, xlim = bad), "xlim", class = "rcuda_argument")
  }
})

test_that("a view with no operation in it says how long it is", {
  x <- readCUDAProfile(example_log())
  expect_drawn(plot(x, xlim = c(0.329, 0.337)), "No GPU operation to show in these 8 ns.")
  expect_no_match(drawn_text(plot(x, xlim = c(329e3, 337e3)))$text, "No GPU operation")
  later <- rbind(
    profile_of(list(start = 10, gputime = 5), origin = 100),
    profile_of(list(start = 10, gputime = 5), origin = 100.0005, run = "b")
  )
  expect_no_match(drawn_text(plot(later, xlim = c(500, 520)))$text, "No GPU operation")
})

test_that("close up, R's line between calls agrees with the calls around it", {
  x <- recorded_profile("training")
  ranges <- cudaTable(x, "ranges")
  updates <- ranges[ranges$name == "update", ]
  withr::local_pdf(NULL)
  for (i in seq_len(nrow(updates))) {
    xlim <- c(updates$start[i], updates$end[i])
    spans <- visible_timeline(x, new_raster(xlim, 5))$spans
    running <- spans[spans$category == "R", ]
    widths <- pmin(running$end, xlim[2]) - pmax(running$start, xlim[1])
    expect_match(names(which.max(tapply(widths, running$label, sum))), "update")
  }
})

test_that("among a million operations, a nanosecond's shows in its place", {
  n <- 1e6
  rare <- c(100001, 300001, 900001)
  kind <- replace(rep("kernel", n), rare, "memset")
  x <- profile_of(
    list(start = 10 * seq(0, n - 1), gputime = ifelse(kind == "kernel", 10, 0.001), kind = kind),
    until = 10 * n
  )
  for (profile in list(x, x[rev(seq_len(n)), ])) {
    pixels <- drawn_pixels(plot(profile))
    kernel <- category_colours[["kernel"]]
    lane <- range(which(fullest_row(pixels, kernel) == kernel))
    marks <- marks_of(pixels, category_colours[["memset"]])
    expect_length(marks, 3)
    expect_lt(max(abs(marks - (lane[1] + diff(lane) * rare / n))), 2)
  }
  withr::local_pdf(NULL)
  expect_lt(nrow(visible_profile(x, new_raster(c(0, 10 * n), 0))), 100)
})

test_that("every lone operation shows, also with no duration and at the edges", {
  start <- c(0, sort(1e4 * 1:98 + 3000 * sin(1:98)), 1e6)
  x <- profile_of(list(start = start, gputime = rep_len(c(0, NA, 0.001), 100)), until = 1e6)
  for (width in c(640, 1004)) {
    expect_length(marks_of(drawn_pixels(plot(x), width), category_colours[["kernel"]]), 100)
  }
})

test_that("a crowded lane is as high as it is busy, however much room its label leaves", {
  withr::local_seed(1)
  start <- sort(stats::runif(2e5, 0, 1e6))
  x <- profile_of(list(start = start, gputime = ifelse(start < 5e5, 1, 0.01)), until = 1e6)
  x <- rbind(x, profile_of(list(start = 0, gputime = 1e6, kind = "memset"), run = "b"))
  for (width in seq(780, 820, 4)) {
    pixels <- above_legend(drawn_pixels(plot(x), width), category_colours[["kernel"]])
    n_memset <- colSums(pixels == category_colours[["memset"]])
    lane <- which(n_memset == max(n_memset))
    heights <- colSums(pixels == category_colours[["kernel"]])[lane]
    along <- seq_along(lane) / length(lane)
    crowded <- heights[along > 0.05 & along < 0.45]
    expect_equal(mean(crowded) / max(n_memset), 1 - exp(-0.2), tolerance = 0.15)
    # A column's share comes from 16 moments, and in one of 30 a moment falls in a kernel.
    sparse <- heights[along > 0.55 & along < 0.95]
    expect_equal(min(sparse), 2)
    expect_gt(mean(sparse == 2), 0.9)
  }
})

test_that("the rows kept for a raster fill it as all the rows do", {
  withr::local_pdf(NULL)
  x <- recorded_profile("training")
  whole <- timeline_lanes(x)
  for (xlim in list(timeline_extent(x), second_step(x))) {
    raster <- new_raster(xlim, 2)
    kept <- visible_timeline(x, raster)
    expect_lt(nrow(kept$spans), nrow(whole$spans) / 2)
    shares <- function(timeline, categories) {
      spans <- in_view(timeline$spans, raster)
      pixel_shares(take_rows(spans, spans$category %in% categories), raster)
    }
    for (category in c("kernel", "to device", "to host", "memset", "api", "range")) {
      expect_equal(shares(kept, category), shares(whole, category), label = category)
    }
    # R's states are not pieces of a table, so they agree only as far as shows.
    for (category in c("R", "gc", "blocked", "launch")) {
      seen <- lapply(list(kept, whole), function(timeline) known_or(shares(timeline, category), 0))
      expect_equal(seen[[1]], seen[[2]], label = category)
    }
  }
})

test_that("many lanes are folded, and keep their operations", {
  x <- profile_of(list(start = 10 * 0:99, gputime = 0.1, streamid = 1:100))
  text <- drawn_text(plot(x), height = 5)
  lanes <- text[startsWith(text$text, "Stream"), ]
  expect_equal(lanes$text[c(1, 13)], c("Streams 1 to 8", "Streams 97 to 100"))
  expect_gt(min(-diff(lanes$y)), 10)
  expect_match(text$text, "100 lanes are folded into 13", all = FALSE)
  expect_length(marks_of(drawn_pixels(plot(x)), category_colours[["kernel"]]), 100)

  lanes <- timeline_lanes(recorded_profile("training"))$lanes
  expect_equal(setdiff(fold_lanes(lanes, 2, "Run 1"), NA), c("R", "Stream 7"))
  runs <- lapply(letters[1:6], function(run) profile_of(list(start = 1, gputime = 1), run = run))
  lanes <- timeline_lanes(do.call(rbind, runs))$lanes
  expect_equal(fold_lanes(lanes, 6, paste("Run", 1:6))[2], "Run 2: Stream 7")
  expect_equal(
    fold_lanes(lanes, 2, paste("Run", 1:6)),
    rep(c("Runs 1 to 3", "Runs 4 to 6"), each = 3)
  )
})

test_that("a run that began later is drawn later, also in a zoom", {
  run_at <- function(run, origin, kind) {
    profile_of(list(start = 0, gputime = 1e5, kind = kind), until = 2e6, run = run, origin = origin)
  }
  x <- rbind(run_at("a", 100, "kernel"), run_at("b", 101, "memset"))
  expect_equal(timeline_extent(x), c(0, 3e6))
  expect_equal(intersect(drawn_text(plot(x, xlim = c(9e5, 2e6)))$text, operation_kinds), "memset")
})

test_that("spans stay in their lanes when an earlier run has ended before the zoom", {
  training <- recorded_profile("training")
  x <- rbind(readCUDAProfile(example_log()), training)
  text <- drawn_text(plot(x, xlim = max(training$start) + c(-5000, 100)))
  expect_equal(
    text$y[text$text == "backward"],
    text$y[text$text == "Run 2: Ranges"],
    tolerance = 0.01
  )
})

test_that("a timeline says what it cannot show", {
  untimed <- read_lines(old_header, "method,gputime,cputime,occupancy", "fill,2.5,5,0.5")
  expect_drawn(plot(untimed), c("GPU time of 1 operation", "fill"))
  expect_error(plot(untimed, "timeline"), "gpustarttimestamp", class = "rcuda_argument")
  x <- readCUDAProfile(example_log())
  expect_drawn(plot(rbind(x, untimed)), "Left out, for lack of a start time: 1 operation.")
  expect_drawn(plot(x[0, ]), "No GPU operations to show.")
  expect_match(
    drawn_text(plot(recorded_profile("gallery/fp64-slow")))$text,
    "replayed",
    all = FALSE
  )
})
