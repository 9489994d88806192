/* Launches a kernel whose arguments are ready. */
#ifndef RCUDA_LAUNCH_H
#define RCUDA_LAUNCH_H

#include "r/live/live.h"

typedef struct {
  SEXP function_xptr, stream_xptr; /* R's NULL is the default stream */
  void **parameters;               /* with room for one more */
  size_t n_parameters;
  unsigned grid[3], block[3], shared_bytes;
  bool waits;
} rcuda_launch;

void rcuda_launch_or_stop(const rcuda_launch *launch);

#endif
