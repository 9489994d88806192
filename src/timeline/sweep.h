/* Lays a thread's CUDA calls and a GPU's busy times over what the thread did otherwise. */
#ifndef RCUDA_SWEEP_H
#define RCUDA_SWEEP_H

#include "timeline/gaps.h"
#include "timeline/ledger.h"

typedef enum { RCUDA_GPU_IDLE, RCUDA_GPU_AWAITED, RCUDA_GPU_WORKING } rcuda_gpu_state;

typedef struct {
  rcuda_background background;
  rcuda_calls calls;
  rcuda_intervals busy; /* merged */
  void *gap_memory;     /* rcuda_gap_samples_bytes() of zeros, which one pass uses up */
} rcuda_timeline;

/* Activities are numbered from 0, in the order of R's activities_of(). */
size_t rcuda_count_activities(const rcuda_timeline *timeline);
size_t rcuda_most_idle_pieces(const rcuda_timeline *timeline);

/* Adds the captured time to times[state][activity]. Unless `ledger` is NULL, enters the idle time
 * in it, in pieces of which no two neighbours are alike. */
void rcuda_sweep(const rcuda_timeline *timeline, double *const *times, rcuda_ledger *ledger);

/* Writes the activity at each of the sorted `times`, or -1 where capture was off. */
void rcuda_activities_at(const rcuda_timeline *timeline, const double *times, size_t size,
                         int *activities);

#endif
