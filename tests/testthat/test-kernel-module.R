test_that("source is compiled, with options and headers beside it, and keeps its PTX", {
  folder <- withr::local_tempdir(pattern = "with space")
  writeLines("#define BODY x[0] = VALUE;", file.path(folder, "body.h"))
  path <- file.path(folder, "kernels.cu")
  writeLines(
    c(
      '#include "body.h"',
      "__global__ void k(int *x) { BODY }",
      "__global__ void k(float *x) {}",
      "namespace n { __global__ void j() {} }"
    ),
    path
  )
  result <- with_standin(path = path, {
    outcome_of({
      m <- loadModule(path, options = "-DVALUE=4242")
      list(
        names = names(m),
        ptx = attr(m, "ptx"),
        kernel = printed(m[["_Z1kPf"]]),
        failure = outcome_of(loadModule(path))$error
      )
    })
  })
  skip_if(inherits(result$error, "rcuda_unsupported"), "no NVRTC")
  expect_setequal(result$value$names, c("_Z1kPi", "_Z1kPf", "n::j"))
  expect_match(result$value$ptx, "4242")
  expect_equal(result$value$kernel, "<CUDA kernel _Z1kPf(float* x)>")
  expect_condition_like(result$value$failure, "rcuda_parse", 'identifier "VALUE" is undefined')
  expect_equal(result$value$failure$line, 2)
})

test_that("a driver that cannot list a cubin's kernels relies on the source beside it", {
  cubin <- file_with(c(as.raw(c(0x7f, 0x45, 0x4c, 0x46)), raw(60)), ".cubin")
  result <- with_standin(cubin = cubin, {
    alone <- outcome_of(loadModule(cubin))$error
    file.copy(sample_kernel("dnorm.cu"), sub("cubin$", "cu", cubin))
    list(alone = alone, beside = printed(loadModule(cubin)))
  })
  expect_condition_like(result$alone, "rcuda_unsupported", "12.4")
  expect_match(
    result$beside,
    "dnorm_kernel(float *values, int n, float mu, float sigma)",
    fixed = TRUE
  )
})

test_that("files that the driver must not see are refused", {
  cut_fatbin <- c(as.raw(c(0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0, 0, 1)), raw(30))
  expect_error(loadModule(file_with(cut_fatbin)), "40 of its 272 bytes", class = "rcuda_parse")
  expect_error(loadModule(file_with(raw())), "empty", class = "rcuda_parse")
  expect_error(loadModule(file_with(as.raw(0:9))), "neither text", class = "rcuda_parse")
  expect_error(loadModule(tempfile()), "does not exist", class = "rcuda_io")
  expect_error(loadModule(), "one of `filename` and `code`", class = "rcuda_argument")
  expect_error(
    loadModule(sample_kernel("dnorm.ptx"), options = "-DX"),
    "takes no options",
    class = "rcuda_argument"
  )
})

test_that("the sample kernels are PTX that a CUDA 12.0 driver accepts", {
  for (name in c("dnorm.ptx", "dnormOutput.ptx")) {
    expect_true(all(
      c(".version 8.0", ".visible .entry dnorm_kernel(") %in% readLines(sample_kernel(name))
    ))
  }
})

test_that("the compiler, not the text, gives an extern C kernel's types", {
  code <- c(
    "#ifdef WIDE",
    "typedef double *reals;",
    'extern "C" __global__ void k(reals x) {}',
    "#else",
    'extern "C" __global__ void k(float *x) {}',
    "#endif",
    '#define KERNEL(name, T) extern "C" __global__ void name(const T *x) {}',
    "KERNEL(made, short)"
  )
  result <- with_standin(
    lines = code,
    outcome_of(printed(loadModule(code = lines, options = "-DWIDE")))
  )
  skip_if(inherits(result$error, "rcuda_unsupported"), "no NVRTC")
  expect_equal(result$value, "<CUDA module with 2 kernels> k(double* x) made(short const*)")
})
