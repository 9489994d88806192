#include "cuda/perf_api.h"

#include <stdio.h>
#include <string.h>

#define REQUIRE(member, symbol) {#symbol, &rcuda_perf.member, true},

rcuda_perf_api rcuda_perf;

/* Before 12.6 there is no range profiler, and PC samples have another layout. */
static rcuda_status load(const rcuda_symbol *symbols, size_t n_symbols, rcuda_error *err) {
  if (!RCUDA_HAVE_COUNTERS) {
    return rcuda_fail(err, RCUDA_UNSUPPORTED,
                      "RCUDA was built with headers older than CUPTI 12.6.\n"
                      "Install it again, with CUDA_HOME naming a later toolkit.");
  }
  const char *path = rcuda_library_path(&rcuda_cupti.get_version);
  if (rcuda_cupti.version >= RCUDA_CUPTI_12_6 &&
      rcuda_library_open(path, symbols, n_symbols, err) == RCUDA_OK) {
    return RCUDA_OK;
  }
  return rcuda_fail(err, RCUDA_UNSUPPORTED,
                    "%s is too old.\nInstall CUPTI 12.6 or later, name it in RCUDA_CUPTI, and "
                    "restart R.",
                    path);
}

rcuda_status rcuda_perf_load_counters(rcuda_error *err) {
#if RCUDA_HAVE_COUNTERS
  static const rcuda_symbol symbols[] = {RCUDA_COUNTER_FUNCTIONS(REQUIRE)};
  return load(symbols, RCUDA_COUNT(symbols), err);
#else
  return load(NULL, 0, err);
#endif
}

rcuda_status rcuda_perf_load_sampling(rcuda_error *err) {
  static const rcuda_symbol symbols[] = {RCUDA_SAMPLING_FUNCTIONS(REQUIRE)};
  return load(symbols, RCUDA_COUNT(symbols), err);
}

rcuda_status rcuda_perf_check(CUptiResult result, const char *doing, rcuda_error *err) {
  rcuda_status status = rcuda_cupti_check(result, doing, err);
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
      result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES) {
    return RCUDA_PERMISSION;
  }
  if (status == RCUDA_OK) return RCUDA_OK;
  bool is_busy = status == RCUDA_BUSY || result == CUPTI_ERROR_HARDWARE_BUSY;
  RCUDA_APPEND(err, "\n%s",
               is_busy
                   ? "Stop the other tool that uses this GPU's counters, such as Nsight or DCGM."
                   : "Check that CUPTI is as new as the GPU, and that no other tool, such as DCGM, "
                     "uses its counters. Virtual and shared GPUs may have none.");
  return is_busy ? RCUDA_BUSY : RCUDA_UNSUPPORTED;
}
