/* Samples the instructions that the warps of one context's kernels are at, and why they wait. */
#ifndef RCUDA_PC_SAMPLER_H
#define RCUDA_PC_SAMPLER_H

#include "cuda/perf_api.h"

enum { RCUDA_MAX_STALL_REASONS = 256 };

/* Zeroed, it is detached. It must not move while it is attached, as CUPTI writes into it. */
typedef struct {
  CUcontext context;
  bool is_running;
  char *reasons[RCUDA_MAX_STALL_REASONS]; /* by index; NULL for one that repeats another's count */
  CUpti_PCSamplingData own, batch; /* the buffer that CUPTI keeps, and one it fills on request */
} rcuda_pc_sampler;

typedef void rcuda_sample_sink(const rcuda_pc_sampler *sampler, const CUpti_PCSamplingData *data);

/* CUPTI never samples a kernel that was launched between two attachments, so a profile attaches
 * once, and starts and pauses. */
rcuda_status rcuda_pc_sampler_attach(rcuda_pc_sampler *sampler, CUcontext context,
                                     rcuda_error *err);
void rcuda_pc_sampler_detach(rcuda_pc_sampler *sampler);

rcuda_status rcuda_pc_sampler_start(rcuda_pc_sampler *sampler, rcuda_error *err);
void rcuda_pc_sampler_pause(rcuda_pc_sampler *sampler, rcuda_sample_sink *sink);

#endif
