# The stand-in's block i starts after i / 10 microseconds on SM i mod 132, and lasts 2. Its kernel
# lasts 1 longer than its blocks.

block_launcher <- quote({
  load_dnorm <- function() loadModule(sample_kernel("dnorm.ptx"))
  launch <- function(m, grid) {
    .cuda(m$dnorm_kernel, values, 1L, 0, 1, gridDim = grid, blockDim = 32)
  }
  values <- copyToDevice(1, "float")
})

with_block_launches <- function(code, ...) {
  both <- call("{", block_launcher, substitute(code))
  do.call(with_standin, list(both, env = c(STANDIN_RECORDS = "1", ...)))
}

test_that("a twin runs in its kernel's place, and leaves nothing but its blocks", {
  result <- with_block_launches({
    m <- load_dnorm()
    work <- function() {
      launch(m, 66)
      launch(m, c(10, 5, 3))
    }
    list(
      names = names(m),
      timed = profile_blocks(work()),
      plain = profileCUDA(work()),
      frees = calls_to("cuMemFree_v2")
    )
  })
  info <- result$timed
  expect_equal(result$names, "dnorm_kernel")
  same <- c("method", "name", "kind", "regperthread", "id")
  expect_equal(as.data.frame(info)[same], as.data.frame(result$plain)[same])
  expect_equal(cudaTable(info, "api")$name, cudaTable(result$plain, "api")$name)
  expect_equal(nrow(cudaTable(info, "memory")), 0)
  expect_equal(result$frees, 1)
  expect_error(cudaTable(result$plain, "blocks"), class = "rcuda_argument")

  blocks <- cudaTable(info, "blocks")
  expect_named(blocks, c("run", "id", "block", "sm", "start", "end"))
  expect_identical(blocks$block, c(0:65, 0:149))
  expect_identical(blocks$sm, blocks$block %% 132L)
  expect_equal(
    blocks$start - info$start[match(blocks$id, info$id)],
    0.5 + blocks$block / 10,
    tolerance = 1e-3
  )
  expect_equal(block_durations(info), rep(2, 216))
  expect_equal(sm_values(info, "busytime", 1), rep(c(2, 0), each = 66))
  expect_equal(sm_values(info, "blocks", 2), rep(2:1, c(18, 114)))
  expect_length(untimed_counts(info), 0)
  expect_round_trip(info)
})

test_that("each launch that runs as it is says why", {
  info <- with_block_launches({
    m <- load_dnorm()
    make_fail("cuModuleLoadDataEx", 218, times = 1)
    twinless <- load_dnorm()
    profile_blocks({
      launch(m, 1)
      launch(m, c(2^11 + 1, 2^11))
      launch(m, 2^22)
      launch(twinless, 1)
      for (i in 1:2) {
        .C("standin_launch", 1, PACKAGE = "standin")
      }
      make_fail("cuLaunchKernel", 701, times = 1)
      outcome_of(launch(m, 7))
      launch(m, 2)
    })
  })
  expect_equal(
    untimed_counts(info),
    c(untimed_full = 1, untimed_grid = 1, untimed_ptx = 2, untimed_twin = 1)
  )
  expect_equal(cudaTable(info, "blocks")$id, c(1, 7, 7))
  expect_match(printed(info), "no block times for 2 kernel launches: RCUDA has no PTX")
  expect_match(printed(info), "1 kernel launch: the grid has more than 4,194,304 blocks")
})

test_that("a full device, a fault and another tool cost only the block times", {
  result <- with_block_launches({
    m <- load_dnorm()
    failing <- function(entry, code) {
      make_fail(entry, code, times = 1)
      profile_blocks(launch(m, 3))
    }
    list(
      untimed_memory = failing("cuMemAlloc_v2", 2),
      untimed_lost = failing("cuMemcpyDtoHAsync_v2", 700),
      untimed_callbacks = failing("cuptiSubscribe", 39)
    )
  })
  for (event in names(result)) {
    info <- result[[event]]
    expect_equal(untimed_counts(info), setNames(1, event))
    expect_equal(info$method, "dnorm_kernel")
    expect_equal(
      vapply(c("blocks", "sm", "memory"), function(what) nrow(cudaTable(info, what)), 1L),
      c(blocks = 0, sm = 0, memory = 0)
    )
  }
})

test_that("block times survive a pause, an unload, a fork and maxOperations", {
  result <- with_block_launches({
    log <- cudaProfiler(config = blocks_config())
    launch(load_dnorm(), 2)
    gc()
    cudaStopProfiler()
    paused <- readCUDAProfile(log)
    m <- load_dnorm()
    launch(m, 100)
    cudaStartProfiler()
    launch(m, 3)
    child <- parallel::mccollect(parallel::mcparallel({
      values <- copyToDevice(1, "float")
      is.null(launch(load_dnorm(), 50))
    }))
    cudaStopProfiler(finish = TRUE)
    limited <- outcome_of(profile_blocks(
      for (grid in 1:5) {
        launch(m, grid)
      },
      maxOperations = 2
    ))
    list(paused = paused, info = readCUDAProfile(log), child = child[[1]], limited = limited$value)
  })
  expect_equal(cudaTable(result$paused, "blocks")$id, c(1, 1))
  expect_equal(cudaTable(result$info, "blocks")$id, c(1, 1, 2, 2, 2))
  expect_true(result$child)
  expect_equal(cudaTable(result$limited, "blocks")$id, c(1, 2, 2))
  expect_length(untimed_counts(result$limited), 0)
})

test_that("a twin that needs more registers is compiled again, to its kernel's allowance", {
  result <- with_block_launches(STANDIN_TWIN_REGISTERS = "33", {
    m <- load_dnorm()
    list(loads = calls_to("cuModuleLoadDataEx"), info = profile_blocks(launch(m, 2)))
  })
  expect_equal(result$loads, 2)
  expect_equal(result$info$regperthread, 20)
  expect_equal(nrow(cudaTable(result$info, "blocks")), 2)
})

test_that("options that only NVRTC's own assembler follows rule twins out", {
  expect_true(needs_own_assembler("", "-G"))
  expect_true(needs_own_assembler("", "--ptxas-options=-O1"))
  expect_true(needs_own_assembler("mul.f32 a, b, c;", "--fmad=false"))
  expect_false(needs_own_assembler("mul.rn.f32 a, b, c;", c("--fmad=false", "-DG")))
  expect_identical(max_registers_in(c("-DX=1", "--maxrregcount=40")), 40L)
  expect_identical(max_registers_in(character()), NA_integer_)
})
