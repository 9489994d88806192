/* With headers older than CUPTI 12.6, rcuda_perf_load_counters() fails and so none of these is
 * reached: they only let the rest link. */
#include "counters/meter.h"

#if !RCUDA_HAVE_COUNTERS
#define UNUSED __attribute__((unused))

/* clang-format off */
rcuda_status rcuda_chip_name(UNUSED uint32_t device, UNUSED const char **chip, rcuda_error *err) { return rcuda_perf_load_counters(err); }
rcuda_status rcuda_catalogue_open(UNUSED rcuda_catalogue **out, UNUSED const char *chip, UNUSED const uint8_t *availability, rcuda_error *err) { return rcuda_perf_load_counters(err); }
rcuda_status rcuda_meter_begin(UNUSED rcuda_meter *meter, UNUSED CUcontext context, rcuda_error *err) { return rcuda_perf_load_counters(err); }
rcuda_status rcuda_meter_plan(UNUSED rcuda_meter *meter, UNUSED CUcontext context, UNUSED uint32_t device, UNUSED const rcuda_config *config, rcuda_error *err) { return rcuda_perf_load_counters(err); }
rcuda_status rcuda_meter_end(UNUSED rcuda_meter *meter, UNUSED double *duration_ns, UNUSED double *values, rcuda_error *err) { return rcuda_perf_load_counters(err); }
size_t rcuda_catalogue_list(UNUSED rcuda_catalogue *catalogue, UNUSED int type, UNUSED const char ***names) { return 0; }
void rcuda_catalogue_find(UNUSED rcuda_catalogue *catalogue, UNUSED const char *name, UNUSED rcuda_counter *counter) {}
void rcuda_catalogue_free(UNUSED rcuda_catalogue *catalogue) {}
void rcuda_meter_detach(UNUSED rcuda_meter *meter) {}
void rcuda_meter_clear(UNUSED rcuda_meter *meter) {}
/* clang-format on */
#endif
