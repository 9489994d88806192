test_that("libcall is the outermost library function, seen through a tail jump", {
  standin <- standin_path()
  library_of <- function(name, code, ...) {
    c_library(name, file_with(code, ".c"), "-Wl,--no-as-needed", ...)
  }
  fft <- library_of(
    "libcufft.so",
    standin,
    code = c(
      "void standin_launch(const double *);",
      "void cufftXtExec(int n) { double time = n; standin_launch(&time); }",
      "void cufftExecR2C(void) { cufftXtExec(1); }",
      "void cufftExecC2R(void) { cufftXtExec(2); }"
    )
  )
  solver <- library_of(
    "libcusolver.so",
    fft,
    code = "void cufftExecR2C(void); int cusolverDnSolve(void) { cufftExecR2C(); return 0; }"
  )
  calls <- c(
    "void cufftExecR2C(void), cufftExecC2R(void); int cusolverDnSolve(void);",
    "void run(int *done) { cufftExecR2C(); cufftExecC2R(); cusolverDnSolve(); *done = 1; }"
  )
  expected <- c(
    if (R.version$arch == "x86_64") c("cufftExecR2C", "cufftExecC2R") else rep("cufftXtExec", 2),
    "cusolverDnSolve",
    NA
  )
  for (flag in c("-fplt", "-fno-plt")) {
    program <- library_of("program.so", flag, fft, solver, code = calls)
    info <- profile_script(c(
      sprintf("dyn.load('%s')", program),
      "info <- profileCUDA(for (i in 1:3) { .C('run', 0L); launch() })"
    ))
    expect_equal(info$libcall, rep(expected, 3))
  }
  expect_equal(sum(summary(info, by = "libcall")$numCalls), 12)
})
