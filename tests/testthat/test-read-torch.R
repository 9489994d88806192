skip_if_not_installed("RSQLite")

test_that("a torch trace gives its GPU work, with the calls and ranges behind it", {
  x <- expect_silent(read_lines(torch_trace_json))
  expect_columns(
    x,
    name = c("Memcpy HtoD (Pinned -> Device)", "k<float>"),
    kind = c("memcpy", "kernel"),
    start = c(30, 200.125),
    gputime = c(2, 3.5),
    cputime = c(5, 7.25),
    occupancy = c(NA_real_, NA),
    "est. achieved occupancy %" = c(NA, 3),
    streamid = c(7, 7),
    gridsizeY = c(NA, 2),
    stasmemperblock = c(NA, 512),
    memtransfersize = c(3e9, NA),
    memtransferhostmemtype = c(1, NA),
    range = c("step", "step/back\"ward}]")
  )
  expect_columns(
    cudaTable(x, "runs"),
    pid = 900,
    host = "node3",
    walltime = 1000,
    source = "torch.profiler"
  )
  expect_equal(as.double(cudaTable(x, "runs")$origin), 1700000005, tolerance = 1e-12)
  expect_columns(
    cudaTable(x, "devices"),
    device = 1,
    computeCapability = "8.9",
    multiProcessorCount = 58
  )
})

test_that("a trace reads the same on one line, behind a banner, and in chunks of any size", {
  clean <- read_lines(torch_trace_json)
  expect_identical(read_lines(paste(torch_trace_json, collapse = "")), clean)
  expect_identical(
    read_lines("[W kineto] starting", '{"loss": 0.5}', torch_trace_json, "done"),
    clean
  )
  bytes <- bytes_of(file_with(torch_trace_json))
  for (size in c(1, 7)) {
    source <- new_source(withr::local_connection(rawConnection(raw())), "trace")
    source$unread <- unname(split(bytes, (seq_along(bytes) - 1) %/% size))
    expect_identical(
      read_torch(source, c(from = -Inf, to = Inf))[[1]]$operations$range,
      clean$range
    )
  }
})

test_that("traces joined end to end are runs, and a bare array of events is one", {
  expect_equal(
    cudaTable(read_lines(torch_trace_json, torch_trace_json), "runs")$operations,
    c(2, 2)
  )
  expect_equal(read_lines("[", torch_trace_json[5:15], "]")$start, c(30, 200.125))
  expect_equal(nrow(expect_silent(read_lines('{"traceEvents": []}'))), 0)
})

test_that("a damaged event is left out, with its line", {
  for (damage in c('"dur": 3.5.5', '"dur": "long"', '"dur: 3.5')) {
    lines <- append(sub('"dur": 3.5, ', paste0(damage, ",\n"), torch_trace_json), "title", 0)
    expect_warning(x <- read_lines(lines), "1 damaged row.*line 11", class = "rcuda_parse")
    expect_equal(x$gputime, 2)
  }
})

test_that("a window of a trace keeps the call that launched its kernel", {
  x <- readCUDAProfile(file_with(torch_trace_json), from = 100e-6)
  expect_columns(x, id = 2, start = 200.125, cputime = 7.25, range = "step/back\"ward}]")
})

test_that("JSON past the limits is refused, and other JSON is no log", {
  expect_error(
    read_lines(paste0('{"traceEvents": ', strrep("[", 1e5))),
    "100 deep",
    class = "rcuda_limit"
  )
  expect_error(
    read_lines(paste0('{"traceEvents": [{"name": "', strrep("x", 2^26), '"}]}')),
    "64 MiB",
    class = "rcuda_limit"
  )
  expect_error(
    read_lines('{"ph": 7.2, "water": "soft"}'),
    "not a profiler log",
    class = "rcuda_parse"
  )
})

test_that("ranges that are never closed make paths of bounded length", {
  ranges <- nest_ranges(new_table(list(
    name = rep("a", 500),
    start = 1:500,
    end = rep(1000, 500),
    thread = integer(500)
  )))
  expect_equal(paths_at(c(0, 2.5, 600), integer(3), ranges), c(NA, "a/a", ".../a"))
})
