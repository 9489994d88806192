#include "cuda/clocks.h"

#include "cuda/library.h"

typedef struct nvml_device nvml_device;
enum { NVML_SUCCESS = 0, NVML_CLOCK_SM = 1 };

/* Declared here, since nvml.h is a package of its own. */
static struct {
  int (*init)(void);
  int (*device)(const char *uuid, nvml_device **device);
  int (*reasons)(nvml_device *device, unsigned long long *reasons);
  int (*clock)(nvml_device *device, int domain, unsigned *mhz);
} nvml;

static const rcuda_symbol symbols[] = {
    {"nvmlInit_v2", &nvml.init, true},
    {"nvmlDeviceGetHandleByUUID", &nvml.device, true},
    {"nvmlDeviceGetCurrentClocksThrottleReasons", &nvml.reasons, true},
    {"nvmlDeviceGetClockInfo", &nvml.clock, true},
};

bool rcuda_read_clocks(const char *uuid, rcuda_clock_state *state) {
  /* It tries once: a benchmark asks between its repeats, and a failed search is slow. */
  static bool was_tried, is_started;
  if (!was_tried)
    is_started = rcuda_library_open("libnvidia-ml.so.1", symbols, RCUDA_COUNT(symbols),
                                    &(rcuda_error){0}) == RCUDA_OK &&
                 nvml.init() == NVML_SUCCESS;
  was_tried = true;
  nvml_device *device;
  return is_started && nvml.device(uuid, &device) == NVML_SUCCESS &&
         nvml.reasons(device, &state->reasons) == NVML_SUCCESS &&
         nvml.clock(device, NVML_CLOCK_SM, &state->sm_mhz) == NVML_SUCCESS;
}
