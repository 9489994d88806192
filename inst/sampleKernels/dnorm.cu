// Replaces each of n values by its normal density. One thread a value, in a 1-D or 2-D grid.
extern "C" __global__ void dnorm_kernel(float *values, int n, float mu, float sigma) {
  const float inverse_sqrt_2pi = 0.3989422804014327f;
  long long block = (long long)blockIdx.y * gridDim.x + blockIdx.x;
  long long i = (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float z = (values[i] - mu) / sigma;
  values[i] = inverse_sqrt_2pi / sigma * expf(-0.5f * z * z);
}
