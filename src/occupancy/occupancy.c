#include "occupancy/occupancy.h"

#include "base/status.h"

#include <limits.h>

enum { WARP_THREADS = 32, REGISTER_GRANULE = 256, KIB = 1024 };

static int smaller(int a, int b) {
  return a < b ? a : b;
}

static int round_up(int value, int granule) {
  return (value + granule - 1) / granule * granule;
}

static int warps_in(const rcuda_block_shape *block) {
  return round_up(block->threads, WARP_THREADS) / WARP_THREADS;
}

/* A warp's registers all come from one of the SM's partitions. */
static int blocks_by_registers(const rcuda_sm_limits *sm, const rcuda_block_shape *block) {
  if (block->registers_per_thread == 0) return INT_MAX;
  int partitions = sm->major == 6 && sm->minor == 0 ? 2 : 4;
  int per_warp = round_up(block->registers_per_thread * WARP_THREADS, REGISTER_GRANULE);
  return sm->registers / partitions / per_warp * partitions / warps_in(block);
}

/* From Volta on, shared memory is carved out of the L1 cache in fixed sizes. */
static int carved_out_bytes(const rcuda_sm_limits *sm, int percent, int needed_bytes) {
  static const int sizes_kib[] = {8, 16, 32, 64, 100, 132, 164, 196};
  if (sm->major < 7 || percent == RCUDA_DEFAULT_CARVEOUT) return sm->shared_bytes;
  int wanted = percent * sm->shared_bytes / 100;
  if (wanted < needed_bytes) wanted = needed_bytes;
  if (sm->major == 7 && sm->minor == 5 && wanted < 32 * KIB) wanted = 32 * KIB;
  for (size_t i = 0; i < RCUDA_COUNT(sizes_kib); i++) {
    if (sizes_kib[i] * KIB >= wanted) return smaller(sizes_kib[i] * KIB, sm->shared_bytes);
  }
  return sm->shared_bytes;
}

static int blocks_by_shared_memory(const rcuda_sm_limits *sm, const rcuda_block_shape *block) {
  int granule = sm->major < 8 ? 256 : 128;
  int per_block = round_up(block->shared_bytes + sm->reserved_shared_bytes, granule);
  if (per_block == 0) return INT_MAX;
  return carved_out_bytes(sm, block->carveout_percent, per_block) / per_block;
}

int rcuda_blocks_per_sm(const rcuda_sm_limits *sm, const rcuda_block_shape *block) {
  if (block->threads <= 0) return 0;
  int blocks = smaller(sm->max_blocks, sm->max_threads / WARP_THREADS / warps_in(block));
  return smaller(blocks,
                 smaller(blocks_by_registers(sm, block), blocks_by_shared_memory(sm, block)));
}

double rcuda_occupancy(const rcuda_sm_limits *sm, const rcuda_block_shape *block) {
  return (double)rcuda_blocks_per_sm(sm, block) * warps_in(block) * WARP_THREADS / sm->max_threads;
}
