# Run by tools/demo, in the project's root.
source("tools/example.R", print.eval = TRUE)
if (getNumDevices() > 0) {
  cat(sprintf(
    "\nThe result differs from dnorm() by at most %.1e.\n",
    max(abs(ans - dnorm(x, .5, 1.5)))
  ))
} else {
  cat("There is no usable GPU here, so the example did not run:\n\n")
  print(cudaDoctor())
  cat("\nThis is its log, recorded on a machine that has one:\n\n")
  info <- readCUDAProfile(system.file("extdata", "dnorm.csv", package = "RCUDA"))
  print(info)
}
cat("\n")
print(summary(info))
