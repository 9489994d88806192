/* Reads the timers of rcuda.h from the GPU. Table `timers` has what those of the process's modules
 * counted while capture was on: each module is read as a stretch begins and as it ends. */
#ifndef RCUDA_TIMERS_H
#define RCUDA_TIMERS_H

#include "../../inst/include/rcuda/summary.h"
#include "capture/own_work.h"

/* All of these work on any thread, with or without a profiler. `table` is a module's
 * rcuda_timer_table. Add it once the module is loaded, and remove it before it is unloaded. */
bool rcuda_timers_add(rcuda_context context, CUdeviceptr table); /* false without memory */
void rcuda_timers_remove(rcuda_context context, CUdeviceptr table);

/* All that one module has counted, in order of name. It waits for no kernel. */
CUresult rcuda_timers_read(rcuda_context context, CUdeviceptr table,
                           rcuda_timer_row rows[RCUDA_MAX_TIMERS + 1], int *n_rows);

#endif
