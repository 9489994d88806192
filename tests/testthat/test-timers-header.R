# Whether the result of the first instruction flows, through registers, into the last.
flows_through <- function(code) {
  registers <- regmatches(code, gregexpr("\\bU?[RP][0-9]+\\b", code))
  carriers <- registers[[1]][1]
  for (operands in registers[-c(1, length(code))]) {
    is_fed <- any(operands[-1] %in% carriers)
    carriers <- if (is_fed) union(carriers, operands[1]) else setdiff(carriers, operands[1])
  }
  any(registers[[length(code)]] %in% carriers)
}

# The instructions from the start's clock read to the stop's, of a kernel with one timer.
stretch_of <- function(code) {
  reads <- utils::tail(grep("SR_CLOCKLO", code), 2)
  code[reads[1]:reads[2]]
}

timed_code <- function(architecture) {
  readRDS(built_once(paste0("timers-", architecture), function(path) {
    saveRDS(disassemble(compile_to("cubin", gpu_source("timers.cu"), architecture)), path)
  }))
}

test_that("in the machine code, data ties the stretch to both clock reads", {
  skip_without_tools("nvcc", "cuobjdump", "nvdisasm")
  for (architecture in tested_architectures()) {
    code <- timed_code(architecture)
    stretch <- stretch_of(code$enclosed)
    label <- paste(c(architecture, stretch), collapse = "\n")
    steps <- grep("^FFMA", stretch)
    gate <- max(grep("^@.*PMTRIG", stretch))
    expect_equal(length(steps), 16, label = label)
    expect_equal(sum(grepl("^DFMA", code$enclosed)), 2)
    expect_false(any(grepl("DFMA|F2F|LDG|STG|BRA", stretch)), label = label)
    expect_true(flows_through(stretch[1:steps[1]]), label = label)
    expect_true(flows_through(stretch[max(steps):gate]), label = label)

    stretch <- stretch_of(code$fetch)
    load <- grep("^LDG", stretch)
    expect_length(load, 1)
    expect_true(flows_through(stretch[load:max(grep("^@.*PMTRIG", stretch))]), label = architecture)
  }
})

test_that("the rehearsal that measures the cost has the instructions of an empty stretch", {
  skip_without_tools("nvcc", "cuobjdump", "nvdisasm")
  for (architecture in c("sm_80", "sm_90")) {
    code <- timed_code(architecture)$empty
    operations <- sub("^(@\\S+ )?(\\S+).*", "\\2", code)
    reads <- matrix(grep("SR_CLOCKLO", code), 3)
    expect_equal(ncol(reads), 2)
    for (timer in asplit(reads, 2)) {
      expect_equal(operations[timer[2]:timer[3]], operations[timer[1]:timer[2]])
    }
  }
})

test_that("RCUDA_NO_TIMERS leaves the code of a kernel that never had any", {
  skip_without_tools("nvcc", "cuobjdump", "nvdisasm")
  lines <- readLines(gpu_source("timers.cu"))
  without <- file_with(gsub("RCUDA_ST(ART|OP)\\(.*\\);|#include <rcuda.h>", "", lines), ".cu")
  expect_identical(
    disassemble(compile_to("cubin", gpu_source("timers.cu"), "sm_90", "-DRCUDA_NO_TIMERS")),
    disassemble(compile_to("cubin", without, "sm_90"))
  )
})

test_that("a library of two translation units builds, and a failure of CUDA is an R error", {
  skip_without_tools("nvcc")
  result <- in_new_process(
    outcome_of(.Call("run_timed_kernels")),
    env = c(CUDA_VISIBLE_DEVICES = "-1"),
    libraries = timers_library("sm_80")
  )
  expect_match(conditionMessage(result$error), "^Cannot read the timers: ")
})

test_that("the histogram gives ranks within 0.4 %, and merges translation units by name", {
  skip_without_tools("c++")
  program <- tempfile()
  flags <- c("-std=c++11", "-Wall", "-Wextra", "-Werror", timers_include_flag())
  run_or_stop("c++", c(flags, test_path("core", "timers.cpp"), "-o", program))
  rows <- utils::read.table(text = run_or_stop(program, character()), col.names = timer_columns)
  expect_equal(rows$name, c("(others)", "long", "short"))
  expect_equal(
    unlist(rows[3, -1], use.names = FALSE),
    c(8, 0, 7, 255, 0, 7 / 1500, 0.17, 1500),
    tolerance = 1e-5
  )
  expect_lt(max(abs(unlist(rows[2, 3:5]) / c(256, 100000, 2^39 + 12345) - 1)), 0.004)
})

test_that("loadModule finds the header, compiles with lines, and explains a misuse", {
  result <- with_standin(
    source = gpu_source("timers.cu"),
    outcome_of({
      kernel <- function(body) {
        c("#include <rcuda.h>", sprintf("__global__ void k(const int n) { %s }", body))
      }
      list(
        ptx = attr(loadModule(source), "ptx"),
        none = cudaTimers(loadModule(source, options = c("-DRCUDA_NO_TIMERS", "-lineinfo"))),
        constant = outcome_of(loadModule(code = kernel("RCUDA_START(a, n);")))$error,
        unstarted = outcome_of(loadModule(code = kernel("RCUDA_STOP(solve, n);")))$error
      )
    })
  )
  skip_if(inherits(result$error, "rcuda_unsupported"), "no NVRTC")
  expect_null(result$error)
  expect_match(result$value$ptx, "\\.global[^\n]* rcuda_timers_v1\\[")
  expect_match(result$value$ptx, '\\.file\\s+1 "[^"]*timers.cu<[0-9]+>"')
  expect_equal(dim(result$value$none), c(0, length(timer_columns)))
  expect_condition_like(result$value$constant, "rcuda_parse", "not const: list a copy")
  expect_condition_like(result$value$unstarted, "rcuda_parse", "rcuda_timer_solve")
})
