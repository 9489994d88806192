# Logs among other text, joined to each other, or edited on their way.

ncu_metrics_csv <- function(id, name, unit, value) {
  c(
    '"ID","Process ID","Kernel Name","Metric Name","Metric Unit","Metric Value"',
    sprintf('"%d","9","step","%s","%s","%s"', id, name, unit, value)
  )
}

kernels_summary_csv <- function(name, time) {
  c("Time (%),Total Time (ns),Instances,Name", sprintf("100.0,%d,1,%s", time, name))
}

json_event <- function(name = "k", category = "kernel", args = '"stream": 7') {
  sprintf(
    '{"ph": "X", "cat": "%s", "name": "%s", "ts": 9, "dur": 5, "args": {%s}}',
    category,
    name,
    args
  )
}

json_trace <- function(...) {
  c('{"traceEvents": [', paste(c(...), collapse = ",\n"), "]}")
}

test_that("output that resembles a title, a header or a rule does not end a table", {
  outputs <- c(
    "Run statistics:",
    "Elapsed time (ms), 12",
    "[1] me@host",
    "+-----+-----+-----+",
    "-----  -----  -----",
    "Start (rank0)",
    "** note (x)",
    "======== Final result ========"
  )
  logs <- list(nsys_trace_csv, nvprof_summary_text, ncu_console_text)
  for (i in seq_along(logs)) {
    clean <- contents_of(read_lines(logs[[i]]))
    for (output in outputs) {
      mixed <- append(logs[[i]], output, c(2, 5, 7)[i])
      expect_equal(contents_of(expect_silent(read_lines(mixed))), clean, label = output)
    }
  }
})

test_that("joined logs each keep their own kilobyte", {
  old <- sub("1.0000MB  9.7656GB/s", "1.0000MB  10.000GB/s", nvprof_trace_text[1:3], fixed = TRUE)
  old <- gsub("  SrcMemType  DstMemType|      Pinned      Device", "", old)
  expect_equal(read_lines(old, nvprof_trace_text[1:3])$memtransfersize, c(1e6, 2^20))
  expect_equal(read_lines(nvprof_trace_text[1:3], old)$memtransfersize, c(2^20, 1e6))
})

test_that("a log of another kind in the same file is warned of, with its line", {
  pairs <- list(
    list(old_log(), nvprof_trace_csv),
    list(nvprof_summary_text, old_log()),
    list(nvprof_summary_text, torch_trace_json[4:17]),
    list(torch_trace_json, nvprof_trace_csv)
  )
  skip_if_not_installed("RSQLite")
  for (pair in pairs) {
    warning <- outcome_of(read_lines(unlist(pair)))$warnings[[1]]
    expect_condition_like(warning, "rcuda_parse", "another kind begins")
    expect_equal(warning$line, length(pair[[1]]) + 1)
  }
})

test_that("a summary beside a trace is dropped only if it is of the same work", {
  expect_equal(nrow(read_lines(nsys_trace_csv, kernels_summary_csv("step", 1500))), 3)
  joined <- read_lines(nsys_trace_csv, kernels_summary_csv("other", 7000))
  expect_equal(as.integer(joined$run), c(1, 1, 1, 2))
  expect_equal(joined$gputime[4], 7)
})

test_that("a row that another log's start runs into is damaged", {
  last <- length(nvprof_summary_text)
  for (start in 1:2) {
    joined <- c(
      nvprof_summary_text[-last],
      paste0(nvprof_summary_text[last], nvprof_summary_text[start]),
      nvprof_summary_text[-seq_len(start)]
    )
    expect_warning(x <- read_lines(joined), "line 8", class = "rcuda_parse")
    expect_equal(
      cudaTable(x, "api")$name |> as.character(),
      c("cudaMalloc", "cudaMalloc", "cudaLaunchKernel")
    )
  }
})

test_that("ncu's files may be joined, or their lines sorted", {
  joined <- read_lines(
    ncu_metrics_csv(0, "Duration", "us", "1.50"),
    ncu_metrics_csv(0, "Duration", "us", "2.50")
  )
  expect_equal(joined$gputime, c(1.5, 2.5))
  expect_equal(nlevels(joined$run), 2)
  sorted <- read_lines(ncu_metrics_csv(c(1, 0, 1, 0), rep(c("Duration", "x"), each = 2), "us", 4:1))
  expect_columns(sorted, gputime = c(3, 4), x = c(1, 2))
  expect_equal(nlevels(sorted$run), 1)
})

test_that("ncu's joined files each keep their own decimal mark", {
  details <- function(id, value) ncu_metrics_csv(id, "Duration", "us", value)
  raw_page <- function(id, value) {
    c(
      '"ID","Process ID","Kernel Name","gpu__time_duration.sum"',
      '"","","","us"',
      sprintf('"%d","9","step","%s"', id, value)
    )
  }
  cases <- list(
    list(c("1,50", "2,469"), c(1.5, 2469)),
    list(c("2,469", "1,50"), c(2469, 1.5)),
    list(c("1,50", "2.469"), c(1.5, 2469)),
    list(c("1.234,50", "1,234.25"), c(1234.5, 1234.25))
  )
  for (case in cases) {
    for (page in c(details, raw_page)) {
      for (second_id in 0:1) {
        joined <- expect_silent(read_lines(page(0, case[[1]][1]), page(second_id, case[[1]][2])))
        expect_equal(joined$gputime, case[[2]])
      }
    }
  }
  one_header <- details(c(0, 1, 0), c("1,50", "2,50", "2,469"))
  expect_equal(read_lines(one_header)$gputime, c(1.5, 2.5, 2469))
})

test_that("a last launch with one metric fewer is not taken for a cut", {
  lines <- ncu_metrics_csv(c(0, 0, 1), c("Duration", "x", "Duration"), "us", 1:3)
  expect_equal(expect_silent(read_lines(lines))$gputime, c(1, 3))
})

test_that("ncu's text may have lost its indentation", {
  expect_equal(
    contents_of(read_lines(trimws(ncu_console_text))),
    contents_of(read_lines(ncu_console_text))
  )
})

test_that("a mark that could be for thousands is settled by the unit, or refused", {
  expect_equal(read_lines(ncu_metrics_csv(0, "Duration", "nsecond", "21.344"))$gputime, 21.344)
  expect_equal(
    read_lines("TIME (%),TOTAL TIME (NS),INSTANCES,NAME", '100,"1,234",2,k')$gputime,
    1.234
  )
  expect_error(
    read_lines("Time (%),Total Time (us),Instances,Name", '100,"1,234",2,k'),
    "'1,234' is ambiguous",
    class = "rcuda_parse"
  )
})

test_that("a cut name or a spoilt number is damage, not another kind of value", {
  for (log in list(nsys_trace_csv, nvprof_trace_csv)) {
    expect_warning(
      read_lines(sub("memcpy (DtoH|Host-to-Device)]", "mem", log)),
      "CUDA mem'",
      class = "rcuda_parse"
    )
  }
  expect_warning(
    x <- read_lines(ncu_metrics_csv(0:2, "Threads", "", c("15", "1x5", "1,500"))),
    "1x5"
  )
  expect_equal(x$Threads, c(15, NA, 1500))
})

test_that("a broken JSON event costs only itself", {
  skip_if_not_installed("RSQLite")
  for (name in c('a"b', 'Library("t")\n(1): <module>')) {
    lines <- json_trace(json_event(), json_event(name, "python_function"), json_event())
    expect_equal(nrow(expect_silent(read_lines(lines))), 2)
    expect_warning(
      x <- read_lines(json_trace(json_event(), json_event(name))),
      "line 3",
      class = "rcuda_parse"
    )
    expect_equal(nrow(x), 1)
  }
  expect_equal(nrow(read_lines(json_trace(json_event(args = '"memory bandwidth (GB/s)": inf')))), 1)
  expect_warning(read_lines(json_trace(json_event(), json_event(args = '"stream": "x"'))), "line 3")
})

test_that("JSON that is not torch's is passed over, or refused", {
  skip_if_not_installed("RSQLite")
  x <- expect_silent(read_lines('{"loss": 1', json_trace(json_event()), '{"loss": 2', "done"))
  expect_equal(c(nrow(x), nlevels(x$run)), c(1, 1))
  expect_equal(nrow(read_lines('{"ph": 7}', nvprof_summary_text)), 2)
  expect_error(
    read_lines(json_trace(json_event(category = "v8"))),
    "not a profiler log",
    class = "rcuda_parse"
  )
})

test_that("a cut xz file gives its whole rows, and other damage is named, in any language", {
  packed <- function(open) {
    path <- tempfile()
    withr::with_connection(list(to = open(path, "wb")), writeLines(nsys_trace_csv, to))
    bytes_of(path)
  }
  for (language in c("en", "de")) {
    withr::local_language(language)
    cut <- utils::head(packed(xzfile), -3)
    for (file in c(
      file_with(cut),
      lapply(
        list(rawConnection(cut), xzfile(file_with(cut), "rt")),
        withr::local_connection,
        environment()
      )
    )) {
      expect_warning(x <- readCUDAProfile(file), class = "rcuda_truncated")
      expect_equal(nrow(x), 3)
    }
    for (bytes in list(
      utils::head(packed(bzfile), -40),
      replace(packed(xzfile), 100, !packed(xzfile)[100]),
      replace(packed(gzfile), 100, !packed(gzfile)[100])
    )) {
      expect_error(readCUDAProfile(file_with(bytes)), "cut short or damaged", class = "rcuda_io")
    }
  }
})
