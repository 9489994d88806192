#include "counters/meter.h"

#include <math.h>
#include <stdlib.h>

#if RCUDA_HAVE_COUNTERS

static const char doing[] = "use the GPU's counters";

rcuda_status rcuda_chip_name(uint32_t device, const char **chip, rcuda_error *err) {
  RCUDA_PERF_TRY(begun, initialize, CUpti_Profiler_Initialize_Params, pPriv, .pPriv = NULL);
  RCUDA_PERF_TRY(name, chip_name, CUpti_Device_GetChipName_Params, pChipName,
                 .deviceIndex = device);
  *chip = name.pChipName;
  return RCUDA_OK;
}

rcuda_status rcuda_meter_plan(rcuda_meter *meter, CUcontext context, uint32_t device,
                              const rcuda_config *config, rcuda_error *err) {
  const char *chip;
  RCUDA_TRY(rcuda_chip_name(device, &chip, err));
  RCUDA_PERF_TRY(free_counters, availability, CUpti_Profiler_GetCounterAvailability_Params,
                 pCounterAvailabilityImage, .ctx = context);
  uint8_t *image = calloc(1, free_counters.counterAvailabilityImageSize);
  if (!image) return rcuda_fail_memory(err);
  free_counters.pCounterAvailabilityImage = image;
  rcuda_status status = rcuda_perf_check(rcuda_perf.availability(&free_counters), doing, err);
  if (status == RCUDA_OK) status = rcuda_plan_new(&meter->plan, chip, image, config, err);
  free(image);
  return status;
}

/* Room for one kernel keeps memory flat, and decoding after each costs little beside its replay. */
static rcuda_status attach(rcuda_meter *meter, CUcontext context, rcuda_error *err) {
  RCUDA_PERF_TRY(enabled, enable, CUpti_RangeProfiler_Enable_Params, pRangeProfilerObject,
                 .ctx = context);
  meter->profiler = enabled.pRangeProfilerObject;
  meter->context = context;
  RCUDA_PERF_TRY(size, data_size, CUpti_RangeProfiler_GetCounterDataSize_Params, counterDataSize,
                 .pRangeProfilerObject = meter->profiler, .pMetricNames = meter->plan->metrics,
                 .numMetrics = meter->plan->n_metrics, .maxNumOfRanges = 1,
                 .maxNumRangeTreeNodes = 1);
  meter->data_bytes = size.counterDataSize;
  meter->data = calloc(1, meter->data_bytes);
  return meter->data ? RCUDA_OK : rcuda_fail_memory(err);
}

rcuda_status rcuda_meter_begin(rcuda_meter *meter, CUcontext context, rcuda_error *err) {
  if (!meter->profiler || meter->context != context) {
    rcuda_meter_detach(meter);
    RCUDA_TRY(attach(meter, context, err));
  }
  RCUDA_PERF_TRY(data, clear_data, CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                 pCounterData, .pRangeProfilerObject = meter->profiler,
                 .counterDataSize = meter->data_bytes, .pCounterData = meter->data);
  RCUDA_PERF_TRY(settings, configure, CUpti_RangeProfiler_SetConfig_Params, targetNestingLevel,
                 .pRangeProfilerObject = meter->profiler, .configSize = meter->plan->schedule_bytes,
                 .pConfig = meter->plan->schedule, .counterDataImageSize = meter->data_bytes,
                 .pCounterDataImage = meter->data, .range = CUPTI_AutoRange,
                 .replayMode = CUPTI_KernelReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                 .minNestingLevel = 1, .targetNestingLevel = 1);
  RCUDA_PERF_TRY(start, start, CUpti_RangeProfiler_Start_Params, pRangeProfilerObject,
                 .pRangeProfilerObject = meter->profiler);
  return RCUDA_OK;
}

rcuda_status rcuda_meter_end(rcuda_meter *meter, double *duration_ns, double *values,
                             rcuda_error *err) {
  *duration_ns = NAN;
  RCUDA_PERF_TRY(stop, stop, CUpti_RangeProfiler_Stop_Params, isAllPassSubmitted,
                 .pRangeProfilerObject = meter->profiler);
  RCUDA_PERF_TRY(decode, decode, CUpti_RangeProfiler_DecodeData_Params, numOfRangeDropped,
                 .pRangeProfilerObject = meter->profiler);
  RCUDA_PERF_TRY(ranges, count_ranges, CUpti_RangeProfiler_GetCounterDataInfo_Params,
                 numTotalRanges, .pCounterDataImage = meter->data,
                 .counterDataImageSize = meter->data_bytes);
  if (ranges.numTotalRanges == 0) return RCUDA_OK;
  return rcuda_plan_evaluate(meter->plan, meter->data, meter->data_bytes, duration_ns, values, err);
}

void rcuda_meter_detach(rcuda_meter *meter) {
  if (meter->profiler) {
    rcuda_perf.disable(&RCUDA_REQUEST(CUpti_RangeProfiler_Disable_Params, pRangeProfilerObject,
                                      .pRangeProfilerObject = meter->profiler));
  }
  free(meter->data);
  *meter = (rcuda_meter){.plan = meter->plan};
}

void rcuda_meter_clear(rcuda_meter *meter) {
  rcuda_meter_detach(meter);
  rcuda_plan_free(meter->plan);
  meter->plan = NULL;
}

#endif
