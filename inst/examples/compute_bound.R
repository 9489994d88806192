# The SMs are saturated, but mostly by an integer % and a conversion around each multiply-add. The cure
# counts in floats, and wraps by a comparison.
library(RCUDA)

m <- loadModule(
  code = "
  __global__ void by_remainder(const float *x, float *y, int period) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 1000; k++) sum = 0.5f * sum + x[i] * ((i + k) % period);
    y[i] = sum;
  }
  __global__ void by_counting(const float *x, float *y, int period) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0, phase = i % period;
    for (int k = 0; k < 1000; k++) {
      sum = 0.5f * sum + x[i] * phase;
      if (++phase == period) phase = 0;
    }
    y[i] = sum;
  }"
)
x <- copyToDevice(runif(2^22), "float")
y <- cudaMalloc(length(x))

slow <- function() {
  .cuda(m$by_remainder, x, y, 365L, gridBy = x)
  y
}

cure <- function() {
  .cuda(m$by_counting, x, y, 365L, gridBy = x)
  y
}
