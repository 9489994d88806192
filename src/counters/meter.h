/* Counts one kernel at a time on one device, with CUPTI's range profiler. CUPTI replays the kernel
 * as often as the counters need, and restores its memory in between. One thread at a time. */
#ifndef RCUDA_METER_H
#define RCUDA_METER_H

#include "counters/metrics.h"

/* Zeroed, it has no plan yet. */
typedef struct {
  rcuda_plan *plan;
  CUcontext context; /* a device's counters serve one context at a time */
  void *profiler;
  uint8_t *data;
  size_t data_bytes;
} rcuda_meter;

/* The chip's name lasts for good. */
rcuda_status rcuda_chip_name(uint32_t device, const char **chip, rcuda_error *err);

/* After a failure, the meter can only be detached and cleared. */
rcuda_status rcuda_meter_plan(rcuda_meter *meter, CUcontext context, uint32_t device,
                              const rcuda_config *config, rcuda_error *err);

/* Around one launch, once there is a plan. `values` is as for rcuda_plan_evaluate(), and
 * `duration_ns` is NaN if no kernel was replayed. */
rcuda_status rcuda_meter_begin(rcuda_meter *meter, CUcontext context, rcuda_error *err);
rcuda_status rcuda_meter_end(rcuda_meter *meter, double *duration_ns, double *values,
                             rcuda_error *err);

/* Gives the hardware back, as must be done before the context goes. */
void rcuda_meter_detach(rcuda_meter *meter);
void rcuda_meter_clear(rcuda_meter *meter);

#endif
