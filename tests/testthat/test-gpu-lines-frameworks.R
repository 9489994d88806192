workload_lines <- c(
  "torch_step <- function() {",
  "  loss <- py$forward()",
  "  loss$backward()",
  "  py$finish_step()",
  "}",
  "set_up <- function() {",
  "  py <<- reticulate::py_run_file(python_file)",
  "  works <<- list(torch = torch_step, cupy = py$run_cupy, jax = py$run_jax)",
  "  for (work in c(works, works, works)) work()",
  "}",
  "run_all <- function() for (name in names(works)) cudaRange(name, for (i in 1:5) works[[name]]())"
)

run_frameworks <- function(code, ...) {
  run <- call(
    "{",
    call("source", file_with(workload_lines, ".R"), keep.source = TRUE),
    substitute(code)
  )
  do.call(
    in_new_process,
    list(run, list(python_file = normalizePath(test_path("gpu", "frameworks.py"))), ...)
  )
}

expect_like_torch_profiler <- function(info, reference, label) {
  for (name in names(reference)) {
    kernels <- info[info$kind == "kernel" & sub("/.*", "", info$range) %in% name, ]
    ratio <- sum(kernels$gputime) / sum(reference[[name]])
    report_figures(
      paste(label, name, "kernels"),
      c(nrow(kernels), length(reference[[name]])),
      "time ratio",
      ratio
    )
    expect_equal(nrow(kernels), length(reference[[name]]))
    expect_equal(ratio, 1, tolerance = 0.05)
  }
}

test_that("torch, CuPy and JAX give torch.profiler's kernels, however CUPTI and torch were loaded", {
  skip_without_torch()
  usual <- run_frameworks({
    set_up()
    info <- profileCUDA(run_all())
    reference <- lapply(works, function(work) {
      py$torch_profiler_kernel_times(function() {
        for (i in 1:5) {
          work()
        }
      })
    })
    list(info = info, reference = lapply(reference, unlist))
  })
  profiles <- list(
    usual = usual$info,
    "torch imported inside" = run_frameworks(profileCUDA({
      set_up()
      run_all()
    })),
    "other CUPTI loaded" = run_frameworks(libraries = other_cuptis()[1], {
      set_up()
      profileCUDA(run_all())
    })
  )
  expect_match(attr(profiles[[3]], "metadata"), other_cuptis()[1], fixed = TRUE, all = FALSE)
  for (label in names(profiles)) {
    info <- profiles[[label]]
    expect_like_torch_profiler(info, usual$reference, label)
    step <- info[info$kind == "kernel" & startsWith(info$range, "torch") %in% TRUE, ]
    api <- cudaTable(info, "api")
    is_backward <- api$thread[match(step$correlation, api$correlation)] > 0
    expect_gt(sum(is_backward), 20)
    expect_equal(unique(step$srcline[is_backward]), 3)
    expect_equal(unique(step$srcline[startsWith(step$range, "torch/forward")]), 2)
    expect_match(step$libcall, "^cudnn", all = FALSE)
  }
})

test_that("%*% under NVBLAS goes to its line, with torch.profiler's kernels", {
  skip_without_torch()
  nvblas <- file.path(dirname(dirname(Sys.which("nvcc"))), "lib64", "libnvblas.so")
  config <- file_with(c(
    paste("NVBLAS_CPU_BLAS_LIB", extSoftVersion()[["BLAS"]]),
    "NVBLAS_GPU_LIST ALL0",
    paste("NVBLAS_LOGFILE", tempfile())
  ))
  script <- file_with(
    extension = ".R",
    c(
      "a <- matrix(runif(4096^2), 4096)",
      "multiply <- compiler::cmpfun(function() for (i in 1:2) {",
      "  b <- a %*% a",
      "  b <- a %*% a",
      "})"
    )
  )
  variables <- list(script = script, python_file = normalizePath(test_path("gpu", "frameworks.py")))
  result <- in_new_process(
    variables = variables,
    env = c(LD_PRELOAD = nvblas, NVBLAS_CONFIG_FILE = config),
    {
      source(script, keep.source = TRUE)
      multiply()
      info <- profileCUDA(cudaRange("nvblas", multiply()))
      list(
        info = info,
        reference = unlist(reticulate::py_run_file(python_file)$torch_profiler_kernel_times(
          multiply
        ))
      )
    }
  )
  expect_like_torch_profiler(result$info, list(nvblas = result$reference), "usual")
  kernels <- result$info[result$info$kind == "kernel", ]
  expect_equal(kernels$srcline, rep(c(3, 4, 3, 4), each = nrow(kernels) / 4))
  expect_equal(unique(kernels$libcall), "cublasDgemm_v2")
})
