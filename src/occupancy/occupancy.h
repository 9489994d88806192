/* Theoretical occupancy: the share of an SM's warps that a launch shape can keep resident. */
#ifndef RCUDA_OCCUPANCY_H
#define RCUDA_OCCUPANCY_H

typedef struct {
  int major, minor; /* compute capability, 5.0 or later */
  int max_threads, max_blocks, registers, shared_bytes;
  int reserved_shared_bytes; /* taken by the system for each block */
} rcuda_sm_limits;

enum { RCUDA_DEFAULT_CARVEOUT = -1 };

typedef struct {
  int threads, registers_per_thread, shared_bytes;
  int carveout_percent; /* of the SM's shared memory that the kernel prefers */
} rcuda_block_shape;

int rcuda_blocks_per_sm(const rcuda_sm_limits *sm, const rcuda_block_shape *block);
double rcuda_occupancy(const rcuda_sm_limits *sm, const rcuda_block_shape *block);

#endif
