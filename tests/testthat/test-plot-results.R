test_that("idle time has a bar for each place, in its causes' colours", {
  x <- readCUDAProfile(example_log())
  idle <- cudaIdleTime(x)
  loading <- idle[idle$code %in% "m = loadModule(ptx)", ]
  figure <- paste0(format_time(sum(loading$idletime)), ", ", format_share(sum(loading$share)))
  expect_drawn(plot(idle), c("m = loadModule(ptx)", figure, "loading", "R running"))
  bar <- fullest_row(drawn_pixels(plot(idle)), category_colours[["load"]])
  widths <- table(bar)[category_colours[c("load", "R")]]
  times <- loading$idletime[match(c("load", "R"), loading$cause)]
  expect_equal(widths[[1]] / widths[[2]], times[1] / times[2], tolerance = 0.05)
  expect_drawn(plot(cudaIdleTime(x, "cause")), "garbage collection")
  expect_drawn(plot(idle[0, ]), "No idle time to show.")
})

test_that("a process that launched nothing has no bars of idle time", {
  idle <- cudaIdleTime(sharing_profile())
  text <- drawn_text(plot(idle))$text
  expect_true(all(paste0("run ", 2:3, ": m = loadModule(ptx)") %in% text))
  expect_false(any(grepl("run 1|device", text)))
  expect_match(text, "the same idle time", all = FALSE)
  expect_drawn(plot(idle[is.na(idle$device), ]), "m = loadModule(ptx)")
})

test_that("occupancy is a curve for each kernel, the lowest first", {
  x <- cudaOccupancy(blockDim = c(32, 64, 256), registers = c(16, 16, 128), computeCapability = 8)
  launches <- curve_launches(x)
  expect_equal(unname(split(launches$blockDim, launches$curve)), list(256, c(32, 64)))
  expect_equal(
    occupancy_curve(launches[1, ], x),
    cudaOccupancy(blockDim = block_sizes, registers = 128, computeCapability = 8)$occupancy
  )
  expect_drawn(plot(x, n = 1), c("128 registers", "best size", "The 1 lowest of 2 are shown."))
  expect_drawn(plot(x[1, ]), "Blocks of 32 give 50%, limited by blocks. Blocks of 256 give 100%.")
  copy <- cudaOccupancy(readCUDAProfile(example_log()))[1, ]
  expect_drawn(plot(copy), "No launches whose occupancy is known.")
})

test_that("a comparison has each row's ratio, and what came or went", {
  before <- profile_of(list(method = c("a", "b"), gputime = c(400, 50)))
  after <- profile_of(list(method = c("a", "c"), gputime = c(100, 20)))
  expect_drawn(plot(cudaCompare(before, after)), c("0.250\u00d7", "went", "came", "after: faster"))
  pixels <- drawn_pixels(plot(cudaCompare(before, after)))
  longest <- function(colour) max(rowSums(pixels == change_colours[[colour]]))
  expect_equal(longest("faster") / longest("before"), 0.25, tolerance = 0.02)
})

test_that("a benchmark has a row for each alternative, and an outlier does not set its scale", {
  x <- bench_of(c(2000, 1000), data.frame(expression = c("old", "new")))
  x$samples[[1]]$gputime[1] <- 1e6
  expect_lt(bench_points(x, "gputime")$limits[2], 2500)
  expect_drawn(plot(x), c("old", "2.00 ms, 2.00\u00d7, slower", "1.00 ms", "GPU time"))
  expect_match(drawn_text(plot(x))$text, "Off the scale: 1 slower run", all = FALSE)
  expect_drawn(plot(x, by = "walltime"), c("2.05 ms", "Wall time"))
  expect_error(plot(x, by = "line"), "`by`", class = "rcuda_argument")
})

test_that("a grid is drawn against its parameter, with a line for each of the rest", {
  keys <- data.frame(expression = rep(c("a", "b"), each = 3), n = 5, size = c(32, 128, 512))
  x <- bench_of(c(30, 20, 25, 40, 35), keys, can_run = 1:6 != 6)
  text <- drawn_text(plot(x))
  expect_true(all(c("size", "a with n = 5", "fastest", "1 point could not run.") %in% text$text))
  gaps <- diff(text$x[match(c("32", "128", "512"), text$text)])
  expect_equal(gaps[1], gaps[2], tolerance = 0.03)
  keys <- data.frame(expression = "a", size = c(10, 20, 30), mode = c("x", "y", "x"))
  expect_equal(bench_series(keys, 2)$at, c(10, 20, 30))
  expect_equal(bench_series(keys, 3)$at, c(1, 2, 1))
})

test_that("a result with other columns is plotted as a data frame", {
  x <- readCUDAProfile(example_log())
  expect_drawn(plot(cudaIdleTime(x)[c("idletime", "share")]), c("idletime", "share"))
  expect_drawn(plot(cudaOccupancy(x)[c("blockDim", "occupancy")]), "blockDim")
  expect_drawn(plot(cudaCompare(x, x)[c("before", "after")]), "after")
  expect_drawn(plot(summary(x)[c("min", "max")]), "max")
})
