#include "counters/pc_sampler.h"

#include <stdlib.h>
#include <string.h>

enum {
  /* Each SM is sampled once in 2^14 cycles: 15 million samples a second from 132 of them, which
   * CUPTI keeps up with, and a hundred from a kernel of 10 microseconds. */
  PERIOD_LOG2 = 14,
  HARDWARE_BUFFER_BYTES = 128 << 20,
  BATCH_PCS = 1 << 12,
};

static const char doing[] = "sample the kernels";

static bool allocate(CUpti_PCSamplingData *data, size_t n_pcs, size_t n_reasons) {
  *data = (CUpti_PCSamplingData){.size = sizeof *data, .collectNumPcs = n_pcs};
  data->pPcData = calloc(n_pcs, sizeof *data->pPcData);
  CUpti_PCSamplingStallReason *stalls =
      data->pPcData ? calloc(n_pcs * n_reasons, sizeof *stalls) : NULL;
  for (size_t i = 0; stalls && i < n_pcs; i++) {
    data->pPcData[i].size = sizeof *data->pPcData;
    data->pPcData[i].stallReason = stalls + i * n_reasons;
  }
  return stalls != NULL;
}

static void release(CUpti_PCSamplingData *data) {
  if (data->pPcData) free(data->pPcData[0].stallReason);
  free(data->pPcData);
}

/* "smsp__pcsamp_warps_issue_stalled_barrier" is "barrier". Its "_not_issued" counts some of the
 * same samples again. */
static char *plain_reason(const char *name) {
  const char *mark = "_stalled_";
  const char *found = strstr(name, mark);
  return found && !strstr(name, "_not_issued") ? strdup(found + strlen(mark)) : NULL;
}

static rcuda_status learn_reasons(rcuda_pc_sampler *sampler, size_t *count, rcuda_error *err) {
  RCUDA_PERF_TRY(counted, count_reasons, CUpti_PCSamplingGetNumStallReasonsParams, numStallReasons,
                 .ctx = sampler->context, .numStallReasons = count);
  if (*count == 0 || *count > RCUDA_MAX_STALL_REASONS)
    return rcuda_perf_check(CUPTI_ERROR_NOT_SUPPORTED, doing, err);
  uint32_t indices[RCUDA_MAX_STALL_REASONS] = {0};
  char text[RCUDA_MAX_STALL_REASONS][CUPTI_STALL_REASON_STRING_SIZE] = {0};
  char *names[RCUDA_MAX_STALL_REASONS];
  for (size_t i = 0; i < RCUDA_MAX_STALL_REASONS; i++)
    names[i] = text[i];
  RCUDA_PERF_TRY(listed, reasons, CUpti_PCSamplingGetStallReasonsParams, stallReasons,
                 .ctx = sampler->context, .numStallReasons = *count, .stallReasonIndex = indices,
                 .stallReasons = names);
  for (size_t i = 0; i < *count; i++) {
    if (indices[i] < RCUDA_MAX_STALL_REASONS) sampler->reasons[indices[i]] = plain_reason(names[i]);
  }
  return RCUDA_OK;
}

#define SETTING(name, field, value)                                                                \
  {                                                                                                \
    .attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##name, .attributeData.field = {    \
      value                                                                                        \
    }                                                                                              \
  }

static rcuda_status configure(rcuda_pc_sampler *sampler, rcuda_error *err) {
  size_t n_reasons = 0;
  RCUDA_TRY(learn_reasons(sampler, &n_reasons, err));
  if (!allocate(&sampler->own, BATCH_PCS, n_reasons) ||
      !allocate(&sampler->batch, BATCH_PCS, n_reasons)) {
    return rcuda_fail_memory(err);
  }
  CUpti_PCSamplingConfigurationInfo settings[] = {
      SETTING(SAMPLING_DATA_BUFFER, samplingDataBufferData, &sampler->own),
      SETTING(COLLECTION_MODE, collectionModeData, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
      SETTING(ENABLE_START_STOP_CONTROL, enableStartStopControlData, 1),
      SETTING(SAMPLING_PERIOD, samplingPeriodData, PERIOD_LOG2),
      SETTING(HARDWARE_BUFFER_SIZE, hardwareBufferSizeData, HARDWARE_BUFFER_BYTES),
  };
  RCUDA_PERF_TRY(set, sampling_configure, CUpti_PCSamplingConfigurationInfoParams,
                 pPCSamplingConfigurationInfo, .ctx = sampler->context,
                 .numAttributes = RCUDA_COUNT(settings), .pPCSamplingConfigurationInfo = settings);
  return RCUDA_OK;
}

void rcuda_pc_sampler_detach(rcuda_pc_sampler *sampler) {
  rcuda_perf.sampling_disable(
      &RCUDA_REQUEST(CUpti_PCSamplingDisableParams, ctx, .ctx = sampler->context));
  release(&sampler->own);
  release(&sampler->batch);
  for (size_t i = 0; i < RCUDA_MAX_STALL_REASONS; i++)
    free(sampler->reasons[i]);
  *sampler = (rcuda_pc_sampler){0};
}

rcuda_status rcuda_pc_sampler_attach(rcuda_pc_sampler *sampler, CUcontext context,
                                     rcuda_error *err) {
  RCUDA_PERF_TRY(on, sampling_enable, CUpti_PCSamplingEnableParams, ctx, .ctx = context);
  sampler->context = context;
  rcuda_status status = configure(sampler, err);
  if (status != RCUDA_OK) rcuda_pc_sampler_detach(sampler);
  return status;
}

rcuda_status rcuda_pc_sampler_start(rcuda_pc_sampler *sampler, rcuda_error *err) {
  if (sampler->is_running) return RCUDA_OK;
  RCUDA_PERF_TRY(start, sampling_start, CUpti_PCSamplingStartParams, ctx, .ctx = sampler->context);
  sampler->is_running = true;
  return RCUDA_OK;
}

void rcuda_pc_sampler_pause(rcuda_pc_sampler *sampler, rcuda_sample_sink *sink) {
  if (!sampler->is_running) return;
  sampler->is_running = false;
  rcuda_perf.sampling_stop(
      &RCUDA_REQUEST(CUpti_PCSamplingStopParams, ctx, .ctx = sampler->context));
  CUpti_PCSamplingData *batch = &sampler->batch;
  CUpti_PCSamplingGetDataParams request =
      RCUDA_REQUEST(CUpti_PCSamplingGetDataParams, pcSamplingData, .ctx = sampler->context,
                    .pcSamplingData = batch);
  do {
    batch->totalNumPcs = batch->droppedSamples = batch->hardwareBufferFull = 0;
    CUptiResult result = rcuda_perf.samples(&request);
    /* This is how it says that the hardware's buffer overflowed. */
    if (result == CUPTI_ERROR_OUT_OF_MEMORY) batch->hardwareBufferFull = 1;
    if (result != CUPTI_SUCCESS) batch->totalNumPcs = 0;
    sink(sampler, batch);
  } while (batch->totalNumPcs > 0);
}
