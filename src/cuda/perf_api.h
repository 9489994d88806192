/* CUPTI's entry points for hardware counters and PC sampling, which not every CUPTI has. */
#ifndef RCUDA_PERF_API_H
#define RCUDA_PERF_API_H

#include "cuda/cupti_api.h"

#include <cupti_pcsampling.h>

/* The range profiler came with CUPTI 12.6. */
#if __has_include(<cupti_range_profiler.h>)
#define RCUDA_HAVE_COUNTERS 1
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define RCUDA_COUNTER_FUNCTIONS(X)                                                                 \
  X(initialize, cuptiProfilerInitialize)                                                           \
  X(chip_name, cuptiDeviceGetChipName)                                                             \
  X(availability, cuptiProfilerGetCounterAvailability)                                             \
  X(host_open, cuptiProfilerHostInitialize)                                                        \
  X(host_close, cuptiProfilerHostDeinitialize)                                                     \
  X(base_metrics, cuptiProfilerHostGetBaseMetrics)                                                 \
  X(properties, cuptiProfilerHostGetMetricProperties)                                              \
  X(add_metrics, cuptiProfilerHostConfigAddMetrics)                                                \
  X(config_size, cuptiProfilerHostGetConfigImageSize)                                              \
  X(config_image, cuptiProfilerHostGetConfigImage)                                                 \
  X(evaluate, cuptiProfilerHostEvaluateToGpuValues)                                                \
  X(enable, cuptiRangeProfilerEnable)                                                              \
  X(disable, cuptiRangeProfilerDisable)                                                            \
  X(data_size, cuptiRangeProfilerGetCounterDataSize)                                               \
  X(clear_data, cuptiRangeProfilerCounterDataImageInitialize)                                      \
  X(configure, cuptiRangeProfilerSetConfig)                                                        \
  X(start, cuptiRangeProfilerStart)                                                                \
  X(stop, cuptiRangeProfilerStop)                                                                  \
  X(decode, cuptiRangeProfilerDecodeData)                                                          \
  X(count_ranges, cuptiRangeProfilerGetCounterDataInfo)
#else
#define RCUDA_HAVE_COUNTERS 0
#define RCUDA_COUNTER_FUNCTIONS(X)
#endif

#define RCUDA_SAMPLING_FUNCTIONS(X)                                                                \
  X(sampling_enable, cuptiPCSamplingEnable)                                                        \
  X(sampling_disable, cuptiPCSamplingDisable)                                                      \
  X(sampling_start, cuptiPCSamplingStart)                                                          \
  X(sampling_stop, cuptiPCSamplingStop)                                                            \
  X(sampling_configure, cuptiPCSamplingSetConfigurationAttribute)                                  \
  X(count_reasons, cuptiPCSamplingGetNumStallReasons)                                              \
  X(reasons, cuptiPCSamplingGetStallReasons)                                                       \
  X(samples, cuptiPCSamplingGetData)                                                               \
  X(cubin_crc, cuptiGetCubinCrc)                                                                   \
  X(source_line, cuptiGetSassToSourceCorrelation)

typedef struct {
  RCUDA_COUNTER_FUNCTIONS(RCUDA_POINTER_TO)
  RCUDA_SAMPLING_FUNCTIONS(RCUDA_POINTER_TO)
} rcuda_perf_api;

extern rcuda_perf_api rcuda_perf;

/* A call's parameters, sized to their `last` field in CUPTI 12.6: later headers append fields that
 * an earlier library would refuse. */
#define RCUDA_REQUEST(type, last, ...)                                                             \
  ((type){offsetof(type, last) + sizeof(__typeof__(((type *)0)->last)), __VA_ARGS__})

/* Declares `name` as such parameters, makes the call, and returns from the function if it fails.
 * The caller has `err`, and `doing` for rcuda_perf_check(). */
#define RCUDA_PERF_TRY(name, function, type, ...)                                                  \
  type name = RCUDA_REQUEST(type, __VA_ARGS__);                                                    \
  RCUDA_TRY(rcuda_perf_check(rcuda_perf.function(&(name)), doing, err))

/* From the CUPTI that is loaded. Each fails with RCUDA_UNSUPPORTED and the cure. */
rcuda_status rcuda_perf_load_counters(rcuda_error *err);
rcuda_status rcuda_perf_load_sampling(rcuda_error *err);

/* As rcuda_cupti_check(), but tells apart the refusals that counters meet. */
rcuda_status rcuda_perf_check(CUptiResult result, const char *doing, rcuda_error *err);

#endif
