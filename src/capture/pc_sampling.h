/* The option `pcsampling`: samples each device's first context, from its first launch in a stretch
 * of capture to the stretch's end. A process has one such state, as it has one profiler. */
#ifndef RCUDA_PC_SAMPLING_H
#define RCUDA_PC_SAMPLING_H

#include "capture/run_log.h"

/* As the profiler opens and closes. Opening says whether there will be any sampling. */
bool rcuda_pc_sampling_open(const rcuda_config *config, bool sees_launches, rcuda_run_log *log);
void rcuda_pc_sampling_close(void); /* twice is fine */

/* On any thread, inside the driver's call. */
void rcuda_pc_sampling_note_launch(CUcontext context, CUfunction kernel,
                                   const char *name); /* a graph has neither */
void rcuda_pc_sampling_note_module(const CUpti_ModuleResourceData *module);
void rcuda_pc_sampling_note_unload(CUcontext context);
void rcuda_pc_sampling_forget(CUcontext context);

/* The rest is for the capture thread. A stop comes once the stretch's kernels have ended. */
void rcuda_pc_sampling_start(void);
void rcuda_pc_sampling_stop(rcuda_run_log *log, int64_t time_ns);

/* Why there are no samples. */
void rcuda_pc_sampling_report(rcuda_problem *failure);

#endif
