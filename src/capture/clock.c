#include "capture/clock.h"

#include "cuda/cupti_api.h"

#include <math.h>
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

static void extend(rcuda_clock_period *period, rcuda_clock_reading reading) {
  int64_t ticks = (int64_t)(reading.ticks - period->first.ticks);
  int64_t ns = reading.ns - period->first.ns;
  period->last = reading;
  /* A nanosecond clock keeps its exact durations. */
  bool is_ns = ticks <= 0 || llabs(ticks - ns) < SAME_RATE_NS;
  period->ns_per_tick = is_ns ? 1 : (double)ns / (double)ticks;
}

static void begin_period(rcuda_clock_period *period) {
  period->first = read_both_clocks();
  rcuda_sleep_ns(FIRST_BASELINE_NS);
  extend(period, read_both_clocks());
}

void rcuda_clock_start(rcuda_clock *clock) {
  begin_period(&clock->current);
  clock->previous = clock->current;
}

static double ns_from(const rcuda_clock_period *period, rcuda_clock_reading from, uint64_t ticks) {
  return (double)(int64_t)(ticks - from.ticks) * period->ns_per_tick;
}

void rcuda_clock_update(rcuda_clock *clock) {
  rcuda_clock_period *current = &clock->current;
  rcuda_clock_reading reading = read_both_clocks();
  double elapsed_ns = (double)(reading.ns - current->last.ns);
  double surprise_ns = fabs(ns_from(current, current->last, reading.ticks) - elapsed_ns);
  if (surprise_ns < STEP_NS + elapsed_ns / 100) {
    extend(current, reading);
  } else {
    clock->previous = *current;
    begin_period(current);
  }
}

static double ns_outside(const rcuda_clock_period *period, uint64_t ticks) {
  return fmax(0,
              fmax(-ns_from(period, period->first, ticks), ns_from(period, period->last, ticks)));
}

int64_t rcuda_clock_to_ns(const rcuda_clock *clock, uint64_t ticks) {
  const rcuda_clock_period *period = &clock->current;
  if (ns_outside(&clock->previous, ticks) < ns_outside(period, ticks)) period = &clock->previous;
  return period->first.ns + llround(ns_from(period, period->first, ticks));
}
