/* Perfworks' metrics for one kind of chip: which exist, how to schedule them, and their values.
 * This needs no GPU, but the counters' entry points must be loaded. */
#ifndef RCUDA_METRICS_H
#define RCUDA_METRICS_H

#include "cuda/perf_api.h"
#include "log/config.h"

enum { RCUDA_METRIC_BYTES = RCUDA_WORD_BYTES + 48, RCUDA_UNIT_BYTES = 64 };

/* One of the config's counters. */
typedef struct {
  char metric[RCUDA_METRIC_BYTES]; /* empty if this chip has nothing for it */
  char unit[RCUDA_UNIT_BYTES];
  double scale;
  bool is_approximate;
  const char *description; /* lasts as long as the catalogue */
} rcuda_counter;

typedef struct CUpti_Profiler_Host_Object rcuda_catalogue;

/* `availability` says which counters are free to use. It may be NULL. */
rcuda_status rcuda_catalogue_open(rcuda_catalogue **out, const char *chip,
                                  const uint8_t *availability, rcuda_error *err);
void rcuda_catalogue_free(rcuda_catalogue *catalogue); /* NULL is fine */

/* The names of the metrics of one type, with no suffix. Ask once: CUPTI's list grows each time. */
enum { RCUDA_METRIC_TYPES = 3 };
size_t rcuda_catalogue_list(rcuda_catalogue *catalogue, int type, const char ***names);

/* Finds an alias, a metric, or a metric that lacks only its usual suffix. */
void rcuda_catalogue_find(rcuda_catalogue *catalogue, const char *name, rcuda_counter *counter);

/* What is collected for each kernel: its duration, and those of the counters that exist. */
typedef struct {
  rcuda_catalogue *catalogue;
  rcuda_counter counters[RCUDA_MAX_COUNTERS];
  size_t n_counters;
  const char *metrics[RCUDA_MAX_COUNTERS + 1];
  size_t n_metrics;
  uint8_t *schedule; /* CUPTI's config image */
  size_t schedule_bytes;
} rcuda_plan;

/* Free *out even after a failure. */
rcuda_status rcuda_plan_new(rcuda_plan **out, const char *chip, const uint8_t *availability,
                            const rcuda_config *config, rcuda_error *err);
void rcuda_plan_free(rcuda_plan *plan); /* NULL is fine */

/* From the first range in CUPTI's counter data. `values` gets one for each counter, NaN where it is
 * not known. */
rcuda_status rcuda_plan_evaluate(const rcuda_plan *plan, const uint8_t *data, size_t data_bytes,
                                 double *duration_ns, double *values, rcuda_error *err);

#endif
