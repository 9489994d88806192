/* Converts CUPTI's timestamps to CLOCK_MONOTONIC nanoseconds.
 *
 * They are wall-clock nanoseconds by default, but CPU ticks once torch.profiler has run, and either
 * clock can be stepped. So the rate and offset are measured, never assumed. */
#ifndef RCUDA_CLOCK_H
#define RCUDA_CLOCK_H

#include "host/thread.h"

typedef struct {
  uint64_t ticks;
  int64_t ns;
} rcuda_clock_reading;

/* A period in which CUPTI's clock ran steadily. */
typedef struct {
  rcuda_clock_reading first, last;
  double ns_per_tick;
} rcuda_clock_period;

typedef struct {
  rcuda_clock_period current, previous;
} rcuda_clock;

void rcuda_clock_start(rcuda_clock *clock);

/* Call it before converting recent timestamps, so that they are interpolated. */
void rcuda_clock_update(rcuda_clock *clock);
int64_t rcuda_clock_to_ns(const rcuda_clock *clock, uint64_t ticks);

#endif
