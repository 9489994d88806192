#include "counters/metrics.h"

#include "log/counter_names.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if RCUDA_HAVE_COUNTERS

static const char *const usual_suffixes[RCUDA_METRIC_TYPES] = {
    [CUPTI_METRIC_TYPE_COUNTER] = ".sum",
    [CUPTI_METRIC_TYPE_RATIO] = ".ratio",
    [CUPTI_METRIC_TYPE_THROUGHPUT] = ".avg.pct_of_peak_sustained_elapsed",
};

/* What some chips call by another name. */
static const struct {
  const char *usual, *other;
} respellings[] = {
    {"dram__bytes_read", "dram__bytes_op_read"},
    {"dram__bytes_write", "dram__bytes_op_write"},
};

rcuda_status rcuda_catalogue_open(rcuda_catalogue **out, const char *chip,
                                  const uint8_t *availability, rcuda_error *err) {
  CUpti_Profiler_Host_Initialize_Params host =
      RCUDA_REQUEST(CUpti_Profiler_Host_Initialize_Params, pHostObject, .pChipName = chip,
                    .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                    .pCounterAvailabilityImage = availability);
  RCUDA_TRY(rcuda_perf_check(rcuda_perf.host_open(&host), "list this GPU's counters", err));
  *out = host.pHostObject;
  return RCUDA_OK;
}

void rcuda_catalogue_free(rcuda_catalogue *catalogue) {
  if (!catalogue) return;
  rcuda_perf.host_close(&RCUDA_REQUEST(CUpti_Profiler_Host_Deinitialize_Params, pHostObject,
                                       .pHostObject = catalogue));
}

size_t rcuda_catalogue_list(rcuda_catalogue *catalogue, int type, const char ***names) {
  CUpti_Profiler_Host_GetBaseMetrics_Params list =
      RCUDA_REQUEST(CUpti_Profiler_Host_GetBaseMetrics_Params, numMetrics, .pHostObject = catalogue,
                    .metricType = (CUpti_MetricType)type);
  if (rcuda_perf.base_metrics(&list) != CUPTI_SUCCESS) return 0;
  *names = list.ppMetricNames;
  return list.numMetrics;
}

/* Perfworks names a unit's clock or cache too, as in instruction/gpc_cycle and l2_sector. */
static rcuda_span plain_unit(rcuda_span unit) {
  const char *mark = memrchr(unit.text, '_', unit.size);
  if (mark) unit = rcuda_span_from(unit, (size_t)(mark + 1 - unit.text));
  return rcuda_span_equals(unit, "second") ? rcuda_span_of("s") : unit;
}

static void describe_unit(rcuda_counter *counter, const char *dimension) {
  rcuda_span bottom = rcuda_span_of(strstr(counter->metric, ".pct") ? "%" : dimension);
  rcuda_span top = plain_unit(rcuda_span_take(&bottom, '/'));
  bottom = plain_unit(bottom);
  if (rcuda_span_equals(top, "nanosecond")) {
    top = rcuda_span_of("us");
    counter->scale = 1e-3;
  }
  snprintf(counter->unit, sizeof counter->unit, "%.*s%s%.*s", (int)top.size, top.text,
           bottom.size > 0 ? "/" : "", (int)bottom.size, bottom.text);
  if (strcmp(counter->unit, "cycle/s") == 0) snprintf(counter->unit, sizeof counter->unit, "Hz");
}

static bool has_suffix(const char *metric) {
  const char *units_end = strstr(metric, "__");
  return units_end && strchr(units_end, '.');
}

static bool find_metric(rcuda_catalogue *catalogue, const char *metric, rcuda_counter *counter) {
  CUpti_Profiler_Host_GetMetricProperties_Params found =
      RCUDA_REQUEST(CUpti_Profiler_Host_GetMetricProperties_Params, metricType,
                    .pHostObject = catalogue, .pMetricName = metric);
  if (!strstr(metric, "__") || rcuda_perf.properties(&found) != CUPTI_SUCCESS ||
      found.metricType >= RCUDA_COUNT(usual_suffixes)) {
    return false;
  }
  snprintf(counter->metric, sizeof counter->metric, "%s%s", metric,
           has_suffix(metric) ? "" : usual_suffixes[found.metricType]);
  counter->description = found.pDescription;
  describe_unit(counter, found.pDimUnit ? found.pDimUnit : "");
  return true;
}

static bool find_respelt(rcuda_catalogue *catalogue, const char *metric, rcuda_counter *counter) {
  char other[RCUDA_METRIC_BYTES];
  size_t size = strlen(metric);
  for (size_t i = 0; i <= size; i++)
    other[i] = rcuda_ascii_lower(metric[i]);
  if (find_metric(catalogue, other, counter)) return true;
  for (size_t i = 0; i < RCUDA_COUNT(respellings); i++) {
    if (!rcuda_span_starts(rcuda_span_of(metric), respellings[i].usual)) continue;
    snprintf(other, sizeof other, "%s%s", respellings[i].other,
             metric + strlen(respellings[i].usual));
    return find_metric(catalogue, other, counter);
  }
  return false;
}

void rcuda_catalogue_find(rcuda_catalogue *catalogue, const char *name, rcuda_counter *counter) {
  const rcuda_counter_alias *alias = rcuda_find_counter_alias(rcuda_span_of(name));
  const char *metric = alias ? alias->metric : name;
  *counter = (rcuda_counter){.scale = 1, .is_approximate = alias && alias->is_approximate};
  if (!metric || strlen(metric) >= RCUDA_WORD_BYTES) return;
  if (!find_metric(catalogue, metric, counter) && !find_respelt(catalogue, metric, counter)) return;
  if (alias && alias->unit) {
    counter->scale = alias->scale;
    snprintf(counter->unit, sizeof counter->unit, "%s", alias->unit);
  }
}

static CUptiResult add_metrics(rcuda_catalogue *catalogue, const char **metrics, size_t count) {
  return rcuda_perf.add_metrics(&RCUDA_REQUEST(CUpti_Profiler_Host_ConfigAddMetrics_Params,
                                               numMetrics, .pHostObject = catalogue,
                                               .ppMetricNames = metrics, .numMetrics = count));
}

/* Some metrics are listed but cannot be collected. Trying one changes a catalogue's schedule,
 * so they are tried in a spare one. */
static void choose_metrics(rcuda_plan *plan, rcuda_catalogue *spare, const rcuda_config *config) {
  plan->metrics[plan->n_metrics++] = "gpu__time_duration.sum";
  plan->n_counters = config->n_counters;
  for (size_t i = 0; i < plan->n_counters; i++) {
    rcuda_counter *counter = &plan->counters[i];
    rcuda_catalogue_find(plan->catalogue, config->counters[i], counter);
    const char *metric = counter->metric;
    if (metric[0] && add_metrics(spare, &metric, 1) == CUPTI_SUCCESS) {
      plan->metrics[plan->n_metrics++] = metric;
    } else {
      counter->metric[0] = '\0';
    }
  }
}

/* Metrics are added all at once: one by one they take nearly twice the passes, and some read 0. */
static rcuda_status schedule(rcuda_plan *plan, rcuda_error *err) {
  const char *doing = "schedule the counters";
  RCUDA_TRY(
      rcuda_perf_check(add_metrics(plan->catalogue, plan->metrics, plan->n_metrics), doing, err));
  RCUDA_PERF_TRY(size, config_size, CUpti_Profiler_Host_GetConfigImageSize_Params, configImageSize,
                 .pHostObject = plan->catalogue);
  plan->schedule_bytes = size.configImageSize;
  plan->schedule = calloc(1, plan->schedule_bytes);
  if (!plan->schedule) return rcuda_fail_memory(err);
  RCUDA_PERF_TRY(image, config_image, CUpti_Profiler_Host_GetConfigImage_Params, pConfigImage,
                 .pHostObject = plan->catalogue, .configImageSize = plan->schedule_bytes,
                 .pConfigImage = plan->schedule);
  return RCUDA_OK;
}

rcuda_status rcuda_plan_new(rcuda_plan **out, const char *chip, const uint8_t *availability,
                            const rcuda_config *config, rcuda_error *err) {
  rcuda_plan *plan = *out = calloc(1, sizeof *plan);
  if (!plan) return rcuda_fail_memory(err);
  rcuda_catalogue *spare;
  RCUDA_TRY(rcuda_catalogue_open(&plan->catalogue, chip, availability, err));
  RCUDA_TRY(rcuda_catalogue_open(&spare, chip, availability, err));
  choose_metrics(plan, spare, config);
  rcuda_status status = schedule(plan, err);
  rcuda_catalogue_free(spare);
  return status;
}

void rcuda_plan_free(rcuda_plan *plan) {
  if (!plan) return;
  rcuda_catalogue_free(plan->catalogue);
  free(plan->schedule);
  free(plan);
}

rcuda_status rcuda_plan_evaluate(const rcuda_plan *plan, const uint8_t *data, size_t data_bytes,
                                 double *duration_ns, double *values, rcuda_error *err) {
  double measured[RCUDA_MAX_COUNTERS + 1] = {0};
  CUpti_Profiler_Host_EvaluateToGpuValues_Params request = RCUDA_REQUEST(
      CUpti_Profiler_Host_EvaluateToGpuValues_Params, pMetricValues, .pHostObject = plan->catalogue,
      .pCounterDataImage = data, .counterDataImageSize = data_bytes,
      .ppMetricNames = (const char **)plan->metrics, .numMetrics = plan->n_metrics,
      .pMetricValues = measured);
  RCUDA_TRY(rcuda_perf_check(rcuda_perf.evaluate(&request), "work out the counters", err));
  const double *next = measured;
  *duration_ns = *next++;
  for (size_t i = 0; i < plan->n_counters; i++)
    values[i] = plan->counters[i].metric[0] ? *next++ * plan->counters[i].scale : NAN;
  return RCUDA_OK;
}

#endif
