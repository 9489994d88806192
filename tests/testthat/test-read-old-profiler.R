test_that("every public log of the command-line profiler has its expected values", {
  expected <- utils::read.delim(public_logs("expected-legacy.tsv"), quote = "")
  expected <- expected[expected$kind %in% c("legacy-csv", "legacy-kv"), ]
  expect_setequal(
    public_logs(expected$file),
    list.files(public_logs(c("legacy-csv", "legacy-kv")), full.names = TRUE)
  )
  for (i in seq_len(nrow(expected))) {
    outcome <- outcome_of(readCUDAProfile(public_logs(expected$file[i])))
    x <- outcome$value
    found <- list(
      nrow(x),
      sum(x$kind == "kernel"),
      if (nrow(x) > 0) sum(x$gputime) else NA_real_,
      x$method[1]
    )
    expect_equal(
      found,
      unname(as.list(expected[i, 3:6])),
      tolerance = 1e-10,
      label = expected$file[i]
    )
    expect_equal(
      warning_classes(outcome),
      if (grepl("nul-hole", expected$file[i])) "rcuda_parse" else character()
    )
    for (format in c("csv", "keyvalue")) {
      expect_identical(readCUDAProfile(writeCUDAProfile(x, tempfile(), format)), x)
    }
  }
})

test_that("short rows, old spellings and counters read into today's columns", {
  x <- read_lines(
    "NV_Warning: something",
    "# CUDA_PROFILE_LOG_VERSION 1.6",
    "# CUDA_DEVICE 1 Tesla C1060",
    paste0(
      "timestamp,Method,gputime,cputime,blockSizeX,registerPerThread,",
      "localblocksize,memTransferSize,memtransferhostmemtype,l2 reads"
    ),
    "30.5,_Z3addPf,4.5,9,128,12,-1,,0,3000000000",
    "10,memcpyHtoDasync,2,1,,,,64,1",
    "50,memset32_post,1,1"
  )
  expect_equal(x$id, c(2, 1, 3))
  expect_equal(x$start, c(10, 30.5, 50))
  expect_equal(as.character(x$kind), c("memcpy", "kernel", "memset"))
  expect_identical(
    as.list(x[2, c("name", "threadblocksizeX", "regperthread", "l2 reads", "device", "context")]),
    list(
      name = "add",
      threadblocksizeX = 128L,
      regperthread = 12L,
      "l2 reads" = 3e9,
      device = 1L,
      context = NA_integer_
    )
  )
  expect_identical(x$localworkgroupsize, rep(NA_integer_, 3))
  expect_identical(x$memtransferhostmemtype, c(1L, NA, NA))
  expect_equal(cudaTable(x, "devices")$name, "Tesla C1060")
  expect_equal(attr(x, "metadata")[1], "NV_Warning: something")
})

test_that("timestamps above 2^53 keep every nanosecond", {
  x <- read_lines(
    old_header,
    "gpustarttimestamp,gpuendtimestamp,method,gputime,cputime",
    "14fdba787ad52f3f,14fdba787ad52f42,late,0.003,1",
    "14fdba787ad52b3e,14fdba787ad52b3f,early,0.001,1"
  )
  expect_identical(
    as.list(x[c("method", "gpustarttimestamp", "gpuendtimestamp", "start")]),
    list(
      method = c("early", "late"),
      gpustarttimestamp = c(0, 1025),
      gpuendtimestamp = c(1, 1028),
      start = c(0, 1.025)
    )
  )
})

test_that("pairs fill their columns in any order, spaced or not", {
  x <- read_lines(
    old_header,
    "method,gputime,cputime,gridsizeX,gridsizeY,gridsizeZ,cacheconfigexecuted,cacheconfigrequested,branch",
    "method=[ k ] gputime=[ 2.5 ] cputime=[ 3 ] gridsize=[ 50, 37, 1 ] " |>
      paste0("cacheconfigrequested=[ 1 ]cacheconfigexecuted=[ 2 ] "),
    "method=[ memcopy ] gputime=[ 1 ] cputime=[ 2 ] "
  )
  expect_equal(unlist(x[1, 12:17], use.names = FALSE), c(50, 37, 1, 2, 1, NA))
  expect_equal(as.character(x$kind), c("kernel", "memcpy"))
  expect_identical(x$start, c(NA_real_, NA_real_))
  expect_identical(cudaTable(x, "runs")$walltime, NA_real_)
})

test_that("spliced, misshapen and spreadsheet-damaged rows are left out", {
  row <- "method=[ k ] gputime=[ 1.000 ] cputime=[ 2.000 ]"
  header <- c(old_header, "gpustarttimestamp,method,gputime,cputime")
  rejects <- function(damaged, pattern) {
    bytes <- c(
      bytes_of(file_with(c(header, row))),
      if (is.raw(damaged)) damaged else charToRaw(damaged),
      bytes_of(file_with(c("", row)))
    )
    expect_warning(
      x <- readCUDAProfile(file_with(bytes)),
      paste("line 6: expected", pattern),
      class = "rcuda_parse"
    )
    expect_equal(nrow(x), 2)
  }
  rejects(
    c(charToRaw("method=[ k ] gputime=[ 1"), raw(100), charToRaw(" ] cputime=[ 2 ]")),
    "text, but found NUL"
  )
  rejects(paste(row, row), "each of the header's columns at most once")
  rejects("method=[ k ] gputime=[ 1 cputime=[ 2 ]", "pairs")
  rejects("method=[ k ] cputime=[ 2 ]", "a method, its gputime")

  rejects("method=[ k ] gputime=[ 1 ] cputime=[ -2 ]", "times of 0 or more")
  rejects(",Segmentation fault, 1, 2", "pairs")
})

test_that("a CSV row that lost a field, or that a spreadsheet changed, is left out", {
  header <- c(
    old_header,
    "gpustarttimestamp,method,gputime,cputime,gridsizeX,occupancy,branch",
    ",k,1,2,64,0.5,9"
  )
  expected <- c(
    "1.18E+15,k,1,2,64,0.5,9" = "16 hexadecimal digits",
    ',k,"1,5",2,64,0.5,9' = "a number for 'gputime'",
    ",k,1,2,6" = "a kernel's occupancy",
    ",k,1,64,1,9" = "times of 0 or more, and an occupancy from 0 to 1"
  )
  for (row in names(expected)) {
    expect_warning(
      x <- read_lines(header, row),
      paste("line 6: expected", expected[[row]]),
      class = "rcuda_parse"
    )
    expect_equal(nrow(x), 1)
  }
})

test_that("a last line with no line end is kept only if it is plainly whole", {
  read_ending <- function(last) {
    lines <- c(old_header, "method,gputime,cputime,occupancy", "k,1.000,2.000,0.500", last)
    outcome <- outcome_of(readCUDAProfile(file_with(charToRaw(paste(lines, collapse = "\n")))))
    list(nrow(outcome$value), warning_classes(outcome))
  }
  expect_equal(read_ending("k,1.000,2.000,0.250"), list(2, character()))
  for (cut in c("k,1.000,2.000,0.2", "k,1.000,2.000", "k,1.0")) {
    expect_equal(read_ending(cut), list(1, "rcuda_truncated"))
  }
})

test_that("different logs are different runs, and an OpenCL log reads too", {
  read_one <- function(time) {
    read_lines(old_header, "method,gputime,cputime", sprintf("k,%d,1", time))
  }
  expect_equal(nlevels(rbind(read_one(1), read_one(2))$run), 2)
  x <- read_lines(
    "# OPENCL_PROFILE_LOG_VERSION 2.0",
    "# OPENCL_DEVICE 2 G",
    "method,gputime,cputime,ndrangesizeX",
    "k,1,2,8"
  )
  expect_equal(c(x$device, x$gridsizeX), c(2, 8))
})

test_that("names lose their return type and parameters, and nothing else", {
  expect_equal(
    readable_names(c(
      "_ZN12_GLOBAL__N_11kEPFviE",
      "_ZN2ns4fillIfLi3EEEvPT_",
      "f",
      "_Znot_mangled",
      "plain(int)",
      NA
    )),
    c("(anonymous namespace)::k", "ns::fill<float, 3>", "f", "_Znot_mangled", "plain(int)", NA)
  )
})
