#include "capture/clock.h"

#include "cuda/cupti_api.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

enum {
  READING_TRIES = 5,
  FIRST_BASELINE_NS = 200000, /* gives the rate to 0.1 %; later readings refine it */
  SAME_RATE_NS = 2000,        /* two readings of one clock differ by less */
  STEP_NS = 500000,
};

/* The tightest of a few tries, as the thread may be preempted in any one. */
static rcuda_clock_reading read_both_clocks(void) {
  rcuda_clock_reading best = {0};
  int64_t best_gap_ns = INT64_MAX;
  for (int i = 0; i < READING_TRIES; i++) {
    uint64_t ticks = 0;
    int64_t before_ns = rcuda_now_ns();
    rcuda_cupti.timestamp(&ticks);
    int64_t gap_ns = rcuda_now_ns() - before_ns;
    if (gap_ns >= best_gap_ns) continue;
    best_gap_ns = gap_ns;
    best = (rcuda_clock_reading){ticks, before_ns + gap_ns / 2};
  }
  return best;
}

static void extend(rcuda_clock_stretch *stretch, rcuda_clock_reading reading) {
  int64_t ticks = (int64_t)(reading.ticks - stretch->first.ticks);
  int64_t ns = reading.ns - stretch->first.ns;
  stretch->last = reading;
  /* A nanosecond clock keeps its exact durations. */
  bool is_ns = ticks <= 0 || llabs(ticks - ns) < SAME_RATE_NS;
  stretch->ns_per_tick = is_ns ? 1 : (double)ns / (double)ticks;
}

static void begin_stretch(rcuda_clock_stretch *stretch) {
  stretch->first = read_both_clocks();
  rcuda_sleep_ns(FIRST_BASELINE_NS);
  extend(stretch, read_both_clocks());
}

void rcuda_clock_start(rcuda_clock *clock) {
  begin_stretch(&clock->current);
  clock->previous = clock->current;
}

static double ns_from(const rcuda_clock_stretch *stretch, rcuda_clock_reading from,
                      uint64_t ticks) {
  return (double)(int64_t)(ticks - from.ticks) * stretch->ns_per_tick;
}

void rcuda_clock_update(rcuda_clock *clock) {
  rcuda_clock_stretch *current = &clock->current;
  rcuda_clock_reading reading = read_both_clocks();
  double elapsed_ns = (double)(reading.ns - current->last.ns);
  double surprise_ns = fabs(ns_from(current, current->last, reading.ticks) - elapsed_ns);
  if (surprise_ns < STEP_NS + elapsed_ns / 100) {
    extend(current, reading);
  } else {
    clock->previous = *current;
    begin_stretch(current);
  }
}

static double ns_outside(const rcuda_clock_stretch *stretch, uint64_t ticks) {
  return fmax(
      0, fmax(-ns_from(stretch, stretch->first, ticks), ns_from(stretch, stretch->last, ticks)));
}

int64_t rcuda_clock_to_ns(const rcuda_clock *clock, uint64_t ticks) {
  const rcuda_clock_stretch *stretch = &clock->current;
  if (ns_outside(&clock->previous, ticks) < ns_outside(stretch, ticks)) stretch = &clock->previous;
  return stretch->first.ns + llround(ns_from(stretch, stretch->first, ticks));
}
