/* Turns copies of the device's table into a row for each timer. Host code, in C and C++. */
#ifndef RCUDA_TIMER_SUMMARY_H
#define RCUDA_TIMER_SUMMARY_H

#include "table.h"

#include <string.h>

/* One name's counts, from any number of modules. Zero it to begin. */
typedef struct {
  rcuda_timer_histogram histogram;
  double long_cycles, long_ns, peak_mhz;
} rcuda_timer_total;

/* Times are microseconds, at a clock of `mhz`. */
typedef struct {
  char name[RCUDA_TIMER_NAME_BYTES];
  double count, mincycles, mediancycles, maxcycles, mintime, mediantime, maxtime, mhz;
} rcuda_timer_row;

/* Applies X to the name of each number in a row. */
#define RCUDA_TIMER_NUMBERS(X)                                                                     \
  X(count) X(mincycles) X(mediancycles) X(maxcycles) X(mintime) X(mediantime) X(maxtime) X(mhz)

/* NULL for a slot that has counted nothing. It terminates the name, in case of a stray write. */
static inline const char *rcuda_timer_name(rcuda_timer_table *table, int slot) {
  rcuda_timer_histogram *histogram = &table->slots[slot];
  histogram->name[RCUDA_TIMER_NAME_BYTES - 1] = '\0';
  for (int bin = 0; bin < RCUDA_TIMER_BINS; bin++) {
    if (histogram->bins[bin] > 0) return slot < RCUDA_MAX_TIMERS ? histogram->name : "(others)";
  }
  return NULL;
}

static inline void rcuda_timer_add(rcuda_timer_total *total, const char *name,
                                   const rcuda_timer_table *table, int slot, double peak_mhz) {
  memcpy(total->histogram.name, name, strlen(name) + 1);
  for (int bin = 0; bin < RCUDA_TIMER_BINS; bin++)
    total->histogram.bins[bin] += table->slots[slot].bins[bin];
  total->long_cycles += (double)table->long_cycles;
  total->long_ns += (double)table->long_ns;
  total->peak_mhz = peak_mhz;
}

/* The middle of the bin that holds the reading of this rank, from 1. */
static inline double rcuda_timer_ranked(const rcuda_timer_histogram *histogram,
                                        unsigned long long rank) {
  int bin = 0;
  while (bin < RCUDA_TIMER_BINS - 1 && rank > histogram->bins[bin])
    rank -= histogram->bins[bin++];
  int doublings = bin >> RCUDA_TIMER_STEP_BITS;
  int shift = doublings > 0 ? doublings - 1 : 0;
  double width = (double)(1ULL << shift);
  return (bin - (shift << RCUDA_TIMER_STEP_BITS)) * width + (width - 1) / 2;
}

static inline rcuda_timer_row rcuda_timer_summarise(const rcuda_timer_total *total) {
  const rcuda_timer_histogram *histogram = &total->histogram;
  unsigned long long count = 0;
  for (int bin = 0; bin < RCUDA_TIMER_BINS; bin++)
    count += histogram->bins[bin];
  rcuda_timer_row row;
  memcpy(row.name, histogram->name, sizeof row.name);
  row.count = (double)count;
  row.mincycles = rcuda_timer_ranked(histogram, 1);
  row.mediancycles = rcuda_timer_ranked(histogram, (count + 1) / 2);
  row.maxcycles = rcuda_timer_ranked(histogram, count);
  row.mhz = total->long_ns > 0 ? 1000 * total->long_cycles / total->long_ns : total->peak_mhz;
  row.mintime = row.mincycles / row.mhz;
  row.mediantime = row.mediancycles / row.mhz;
  row.maxtime = row.maxcycles / row.mhz;
  return row;
}

#endif
