/* The option `blocktimes`: launches kernels' twins (see ptx/twin.h) in their place, and logs what
 * their blocks stamp. The stamps stay on the GPU until the stretch ends, so no launch waits. */
#ifndef RCUDA_BLOCK_TIMES_H
#define RCUDA_BLOCK_TIMES_H

#include "capture/own_work.h"

typedef struct {
  CUfunction function; /* NULL for a kernel that has PTX but no twin */
  int registers;       /* the original's */
} rcuda_twin;

typedef struct {
  CUdeviceptr stamps; /* the twin's last argument; 0 to launch the original */
  int refusal;
} rcuda_twin_launch;

/* Around one launch, on its thread, with nothing between them that can jump. `twin` is NULL for a
 * kernel without PTX. */
rcuda_twin_launch rcuda_twin_launch_begin(const rcuda_twin *twin, rcuda_context context,
                                          double n_blocks);
void rcuda_twin_launch_end(rcuda_twin_launch begun, bool was_launched);

#endif
