// Prints how many launch shapes NVIDIA's cuda_occupancy.h and our code agree on, and disagree on.
#include <cstdio>
#include <cuda_occupancy.h>
#include <initializer_list>

extern "C" {
#include "occupancy/occupancy.h"
}

static int judge(const rcuda_sm_limits &sm, const rcuda_block_shape &block) {
  cudaOccDeviceProp device;
  device.computeMajor = sm.major;
  device.computeMinor = sm.minor;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = sm.max_threads;
  device.regsPerBlock = device.regsPerMultiprocessor = sm.registers;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 49152;
  device.sharedMemPerMultiprocessor = sm.shared_bytes;
  device.sharedMemPerBlockOptin = sm.shared_bytes - sm.reserved_shared_bytes;
  device.reservedSharedMemPerBlock = sm.reserved_shared_bytes;

  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = block.registers_per_thread;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = block.shared_bytes;
  cudaOccDeviceState state;
  state.carveoutConfig = block.carveout_percent;

  cudaOccResult result;
  cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                               block.threads, block.shared_bytes);
  return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}

static int agree, disagree;

static void compare_shapes(const rcuda_sm_limits &sm) {
  for (int threads = 1; threads <= 1024; threads += 31) {
    for (int registers = 4; registers < 256; registers += 9) {
      for (int shared_bytes : {0, 1, 3000, 9000, 20000, 49152}) {
        for (int carveout : {-1, 0, 30, 50, 100}) {
          rcuda_block_shape block = {threads, registers, shared_bytes, carveout};
          // A shape that cannot launch has no occupancy, and an old header lacks new devices.
          int expected = judge(sm, block);
          if (expected > 0) (rcuda_blocks_per_sm(&sm, &block) == expected ? agree : disagree)++;
        }
      }
    }
  }
}

int main() {
  const rcuda_sm_limits devices[] = {
      {5, 0, 2048, 32, 65536, 65536, 0},     {6, 0, 2048, 32, 65536, 65536, 0},
      {6, 1, 2048, 32, 65536, 98304, 0},     {7, 0, 2048, 32, 65536, 98304, 0},
      {7, 5, 1024, 16, 65536, 65536, 0},     {8, 0, 2048, 32, 65536, 167936, 1024},
      {8, 6, 1536, 16, 65536, 102400, 1024}, {8, 9, 1536, 24, 65536, 102400, 1024},
      {9, 0, 2048, 32, 65536, 233472, 1024}, {10, 0, 2048, 32, 65536, 233472, 1024},
      {12, 0, 1536, 24, 65536, 102400, 1024}};
  for (const rcuda_sm_limits &sm : devices)
    compare_shapes(sm);
  printf("%d %d\n", agree, disagree);
}
