library(RCUDA)
if (getNumDevices() > 0) {
  createContext()
  info = profileCUDA({
    ptx = system.file("sampleKernels", "dnormOutput.ptx", package = "RCUDA")
    m = loadModule(ptx)
    kernel = m$dnorm_kernel
    N = 1e6L
    x = rnorm(N)
    ans = .cuda(kernel, x, N, .5, 1.5, numeric(N), gridDim = c(64L, 32L), blockDim = 512L, outputs = "out")
  })
  info
}
