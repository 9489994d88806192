// GPU work that does not go through RCUDA, as another package's would not. Called with .C().
#include <cuda.h>
#include <cuda_runtime.h>

#include <atomic>
#include <csignal>
#include <sys/resource.h>
#include <thread>
#include <vector>

__global__ void empty() {}

__global__ void spin(unsigned long long duration_ns) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < duration_ns);
}

// Holds N values live at once, so N sets its registers.
template <int N> __global__ void hungry(volatile float *x) {
  __shared__ float tile[256];
  float held[N];
  for (int i = 0; i < N; i++)
    held[i] = x[i];
  tile[threadIdx.x % 256] = held[0];
  __syncthreads();
  for (int i = 0; i < N; i++)
    x[i] = held[N - 1 - i] + tile[0];
}

// An index from memory keeps the array out of registers.
template <int N> __global__ void framed(int *x) {
  int held[N];
  for (int i = 0; i < N; i++)
    held[i] = x[i];
  held[x[0] % N]++;
  x[0] = held[x[1] % N];
}

static cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

static cudaStream_t capturing_stream;
static cudaGraphExec_t graph;
static std::atomic<bool> keeps_launching;
static std::vector<std::thread> background;

extern "C" {

void launch_empty(int *count) {
  for (int i = 0; i < *count; i++)
    empty<<<1, 1>>>();
  cudaDeviceSynchronize();
}

// Returns while the kernels, one in each new stream, still run.
void launch_spins(double *milliseconds, int *count) {
  for (int i = 0; i < *count; i++)
    spin<<<1, 1, 0, new_stream()>>>(*milliseconds * 1e6);
}

// Launches three kernels, each in another way, and gives the local memory of each.
void launch_framed(int *local_bytes) {
  int *x;
  cudaMalloc(&x, 1024);
  cudaMemset(x, 0, 1024);
  framed<40><<<1, 1>>>(x);
  cudaLaunchConfig_t config = {dim3(1), dim3(1)};
  cudaLaunchKernelEx(&config, framed<80>, x);
  void *parameters[] = {&x};
  cudaLaunchCooperativeKernel(framed<120>, 1, 1, parameters);
  cudaFree(x);
  for (auto kernel : {framed<40>, framed<80>, framed<120>}) {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, kernel);
    *local_bytes++ = attributes.localSizeBytes;
  }
}

void synchronize(int *status) {
  *status = cudaDeviceSynchronize();
}

void launch_from_threads(int *n_threads, int *count) {
  std::vector<std::thread> threads;
  for (int i = 0; i < *n_threads; i++) {
    threads.emplace_back([count] {
      cudaStream_t stream = new_stream();
      for (int j = 0; j < *count; j++)
        empty<<<1, 1, 0, stream>>>();
    });
  }
  for (std::thread &thread : threads)
    thread.join();
}

void start_background_launches(int *n_threads) {
  keeps_launching = true;
  for (int i = 0; i < *n_threads; i++) {
    background.emplace_back([] {
      cudaStream_t stream = new_stream();
      while (keeps_launching)
        empty<<<1, 1, 0, stream>>>();
    });
  }
}

void stop_background_launches() {
  keeps_launching = false;
  for (std::thread &thread : background)
    thread.join();
  background.clear();
}

// Writes beyond that size then fail, as on a full disk.
void limit_files(double *bytes) {
  signal(SIGXFSZ, SIG_IGN);
  rlimit limit = {static_cast<rlim_t>(*bytes), RLIM_INFINITY};
  setrlimit(RLIMIT_FSIZE, &limit);
}

void reset_device() {
  cudaDeviceReset();
}

// Leaves a spin running in a context of its own, which is not current afterwards.
void launch_in_new_context(double *milliseconds) {
  CUcontext context;
#if CUDA_VERSION >= 13000
  cuCtxCreate(&context, nullptr, 0, 0);
#else
  cuCtxCreate(&context, 0, 0);
#endif
  spin<<<1, 1>>>(*milliseconds * 1e6);
  cuCtxPopCurrent(&context);
}

// The graph is three empty kernels and a memset of 4,096 bytes.
void begin_graph() {
  void *memory;
  cudaMalloc(&memory, 4096);
  capturing_stream = new_stream();
  cudaStreamBeginCapture(capturing_stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 3; i++)
    empty<<<1, 1, 0, capturing_stream>>>();
  cudaMemsetAsync(memory, 0, 4096, capturing_stream);
}

void end_graph(int *status) {
  cudaGraph_t captured;
  *status = cudaStreamEndCapture(capturing_stream, &captured);
  if (*status == cudaSuccess) *status = cudaGraphInstantiate(&graph, captured, 0);
}

void launch_graph(int *count) {
  for (int i = 0; i < *count; i++)
    cudaGraphLaunch(graph, capturing_stream);
}

// One copy of each direction and shape, and a memset, each of a size of its own.
void copy_every_way() {
  static char pageable[1 << 20];
  char *pinned, *first, *second;
  cudaMallocHost(&pinned, sizeof pageable);
  cudaMalloc(&first, sizeof pageable);
  cudaMalloc(&second, sizeof pageable);
  cudaArray_t array;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
  cudaMallocArray(&array, &format, 256, 256);

  cudaMemcpy(first, pageable, 1000, cudaMemcpyHostToDevice);
  cudaMemcpyAsync(first, pinned, 2000, cudaMemcpyHostToDevice);
  cudaMemcpy(second, first, 3000, cudaMemcpyDeviceToDevice);
  cudaMemcpy(pinned, second, 4000, cudaMemcpyDeviceToHost);
  cudaMemcpy2D(first, 512, pinned, 256, 100, 50, cudaMemcpyHostToDevice);
  cudaMemcpy2DToArray(array, 0, 0, pinned, 256, 100, 60, cudaMemcpyHostToDevice);
  cudaMemcpy2DFromArray(pinned, 256, array, 0, 0, 100, 70, cudaMemcpyDeviceToHost);
  cudaMemcpy3DParms box = {};
  box.srcPtr = make_cudaPitchedPtr(pinned, 128, 128, 16);
  box.dstPtr = make_cudaPitchedPtr(first, 256, 256, 16);
  box.extent = make_cudaExtent(100, 10, 8);
  box.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&box);
  cudaMemset(first, 1, 9000);
  cudaDeviceSynchronize();

  cudaFreeArray(array);
  cudaFree(second);
  cudaFree(first);
  cudaFreeHost(pinned);
}

// Launches one of three kernels, and gives the runtime's own count of its blocks on an SM.
void launch_shaped(int *which, int *threads, int *shared_bytes, int *blocks_per_sm) {
  static float *memory;
  if (!memory) cudaMalloc(&memory, 4096);
  void (*kernels[])(volatile float *) = {hungry<4>, hungry<40>, hungry<100>};
  auto kernel = kernels[*which - 1];
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, *shared_bytes);
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks_per_sm, kernel, *threads, *shared_bytes);
  kernel<<<dim3(4, 3, 2), *threads, *shared_bytes>>>(memory);
}
}
