// Calls to NVIDIA's libraries, as an R package would make them. Called with .C().
#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>
#include <cusolverDn.h>
#include <nvtx3/nvToolsExt.h>

#include <vector>

__global__ void pointwise(cufftComplex *a, const cufftComplex *b, int n, float scale) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) a[i] = cuCmulf(cuCmulf(a[i], b[i]), make_cuFloatComplex(scale, 0));
}

template <class T> static T *on_device(size_t count) {
  T *memory;
  cudaMalloc(&memory, count * sizeof(T));
  return memory;
}

// Leaves the circular convolution in x. Each step is in an NVTX range, to say whose its kernels
// are.
extern "C" void convolve(double *x, double *y, int *length) {
  int n = *length, n_spectrum = n / 2 + 1;
  std::vector<float> both(x, x + n);
  both.insert(both.end(), y, y + n);
  float *signals = on_device<float>(2 * n);
  cufftComplex *a = on_device<cufftComplex>(n_spectrum), *b = on_device<cufftComplex>(n_spectrum);
  cudaMemcpy(signals, both.data(), 2 * n * sizeof(float), cudaMemcpyHostToDevice);
  cufftHandle forward, inverse;
  nvtxRangePushA("plan");
  cufftPlan1d(&forward, n, CUFFT_R2C, 1);
  cufftPlan1d(&inverse, n, CUFFT_C2R, 1);
  nvtxRangePop();

  nvtxRangePushA("forward");
  cufftExecR2C(forward, signals, a);
  cufftExecR2C(forward, signals + n, b);
  nvtxRangePop();
  nvtxRangePushA("multiply");
  pointwise<<<(n_spectrum + 255) / 256, 256>>>(a, b, n_spectrum, 1.0f / n);
  nvtxRangePop();
  nvtxRangePushA("inverse");
  cufftExecC2R(inverse, a, signals);
  nvtxRangePop();

  cudaMemcpy(both.data(), signals, n * sizeof(float), cudaMemcpyDeviceToHost);
  std::copy(both.begin(), both.begin() + n, x);
}

// Draws a matrix, squares it, and factorises that, which cuSOLVER does partly through cuBLAS.
extern "C" void draw_square_factorise() {
  const int n = 2048;
  double *a = on_device<double>(n * n), *b = on_device<double>(n * n), one = 1, zero = 0;
  curandGenerator_t generator;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  cublasHandle_t blas;
  cublasCreate(&blas);
  cusolverDnHandle_t solver;
  cusolverDnCreate(&solver);
  int workspace;
  cusolverDnDgetrf_bufferSize(solver, n, n, b, n, &workspace);

  nvtxRangePushA("curandGenerateUniformDouble");
  curandGenerateUniformDouble(generator, a, n * n);
  nvtxRangePop();
  nvtxRangePushA("cublasDgemm_v2");
  cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, a, n, &zero, b, n);
  nvtxRangePop();
  nvtxRangePushA("cusolverDnDgetrf");
  cusolverDnDgetrf(solver, n, n, b, n, on_device<double>(workspace), on_device<int>(n),
                   on_device<int>(1));
  nvtxRangePop();
}

extern "C" void allocate_too_much(int *status) {
  void *memory;
  *status = cudaMalloc(&memory, size_t{1} << 42);
}
