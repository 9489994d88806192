#ifndef RCUDA_COUNTER_NAMES_H
#define RCUDA_COUNTER_NAMES_H

#include "base/span.h"

/* The counters and metrics that the command-line profiler and nvprof knew. */
extern const char *const rcuda_old_counters[];
extern const size_t rcuda_n_old_counters;

/* True for an old name, or for one shaped like a Perfworks metric (unit__counter.rollup). */
bool rcuda_is_counter(rcuda_span word);

#endif
