/* Collects the config's counters: replays each chosen kernel inside its launch, and keeps the
 * values until the kernel's record comes.
 *
 * A replay has the GPU to itself: other calls that give it work wait at a gate. Otherwise another
 * thread's kernel would be counted as this one's, or its copy be undone between two passes. */
#include "base/array.h"
#include "capture/watch.h"
#include "counters/kernel_filter.h"
#include "counters/meter.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_DEVICES = 64 };

/* On a terminal the count of kernels is rewritten. Elsewhere each is a new line, so they are rare.
 */
enum { PROGRESS_GAP_S = 10 };

RCUDA_SIDE_TABLE(counters, {"counter", RCUDA_TEXT}, {"unit", RCUDA_TEXT}, {"metric", RCUDA_TEXT},
                 {"approximate", RCUDA_LOGICAL});

typedef struct {
  uint32_t correlation;
  int64_t start_ns, end_ns;
  double *values;
} replayed_kernel;

static struct {
  atomic_bool is_on, has_failed;
  const rcuda_config *_Atomic config; /* NULL if it has no counters */

  /* A replay holds it to write, and so guards the meters. Any other work holds it to read. */
  pthread_rwlock_t gate;
  rcuda_meter meters[MAX_DEVICES];
  _Atomic(CUcontext) busy[MAX_DEVICES]; /* where work may still be running; MANY for several */

  pthread_mutex_t lock; /* guards the filter and `results`, and is never held through a replay */
  rcuda_kernel_filter filter;
} state;

static struct replay_results {
  replayed_kernel *waiting;
  size_t n_waiting, capacity;
  const rcuda_plan *first_plan;
  rcuda_problem failure, unknown;
  bool chose_some, passed_some, has_logged_plan, has_logged_failure;
  uint64_t n_replayed, n_logged, n_graphs, n_missed;

  /* For show_progress(), which needs no lock. */
  double next_s;
  uint64_t n_seen, n_shown;
  bool is_line_open;
} results;

#define MANY ((CUcontext)&state)

/* The call for which this thread holds the gate, and the meter that is counting it. */
static _Thread_local const char *gated_call;
static _Thread_local rcuda_meter *running_meter;

static void replay_reset(void) {
  memset(&state, 0, sizeof state);
  results = (struct replay_results){0};
  state.gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  pthread_mutex_init(&state.lock, NULL);
}

static void give_up(rcuda_status status, const rcuda_error *err) {
  RCUDA_HOLD(state.lock);
  if (!atomic_exchange(&state.has_failed, true)) results.failure = (rcuda_problem){status, *err};
}

static bool replay_listen(const rcuda_config *config) {
  return config->n_counters > 0;
}

/* Only a bad regular expression fails. */
static rcuda_status replay_prepare(rcuda_capture *capture, rcuda_error *err) {
  RCUDA_TRY(rcuda_kernel_filter_set(&state.filter, capture->kernels, err));
  if (!replay_listen(&capture->config)) return RCUDA_OK;
  state.config = &capture->config;
  rcuda_error reason;
  rcuda_status status =
      capture->is_subscribed ? rcuda_perf_load_counters(&reason) : rcuda_fail_unsubscribed(&reason);
  if (status != RCUDA_OK) give_up(status, &reason);
  return RCUDA_OK;
}

static void replay_close(rcuda_capture *capture) {
  (void)capture;
  if (state.config) {
    pthread_rwlock_wrlock(&state.gate);
    for (size_t i = 0; i < MAX_DEVICES; i++)
      rcuda_meter_clear(&state.meters[i]);
    state.config = NULL;
    pthread_rwlock_unlock(&state.gate);
  }
  RCUDA_HOLD(state.lock);
  rcuda_kernel_filter_clear(&state.filter);
  for (size_t i = 0; i < results.n_waiting; i++)
    free(results.waiting[i].values);
  free(results.waiting);
  results = (struct replay_results){0};
  state.has_failed = false;
}

static void remember_plan(const rcuda_plan *plan) {
  RCUDA_HOLD(state.lock);
  if (!results.first_plan) results.first_plan = plan;
  bool is_told = results.unknown.status != RCUDA_OK;
  for (size_t i = 0; !is_told && i < plan->n_counters; i++) {
    if (plan->counters[i].metric[0]) continue;
    RCUDA_APPEND(&results.unknown.error, "%s'%s'", results.unknown.status ? ", " : "",
                 state.config->counters[i]);
    results.unknown.status = RCUDA_UNSUPPORTED;
  }
}

/* A meter that has failed may still be counting, and every later kernel would lose its times. */
static void abandon(rcuda_meter *meter, rcuda_status status, const rcuda_error *err) {
  rcuda_meter_detach(meter);
  give_up(status, err);
}

static void begin_kernel(CUcontext context, uint32_t device) {
  rcuda_meter *meter = &state.meters[device];
  rcuda_error err;
  rcuda_status status = RCUDA_OK;
  if (!meter->plan) {
    status = rcuda_meter_plan(meter, context, device, state.config, &err);
    if (status == RCUDA_OK) remember_plan(meter->plan);
  }
  /* The kernel's duration alone is not worth a replay. */
  if (status == RCUDA_OK && meter->plan->n_metrics == 1) return;
  if (status == RCUDA_OK) status = rcuda_meter_begin(meter, context, &err);
  if (status == RCUDA_OK) {
    running_meter = meter;
  } else {
    abandon(meter, status, &err);
  }
}

/* Under the range profiler a graph runs only its first kernel, so graphs are left alone. */
static bool choose(const rcuda_driver_call *call) {
  if (call->roles & RCUDA_TRANSFERS) return false;
  bool is_chosen = false;
  RCUDA_HOLD(state.lock);
  if ((call->roles & RCUDA_LAUNCHES_GRAPH) || rcuda_watched.graphs_being_built > 0) {
    results.n_graphs++;
  } else {
    is_chosen = rcuda_kernel_filter_takes(&state.filter, call->data->symbolName);
    *(is_chosen ? &results.chose_some : &results.passed_some) = true;
  }
  return is_chosen;
}

static void replay_enter(const rcuda_driver_call *call) {
  CUcontext context = call->data->context;
  uint32_t device;
  if (!(call->roles & RCUDA_GIVES_WORK) || !state.is_on || state.has_failed || gated_call ||
      rcuda_cupti.device_of(context, &device) != CUPTI_SUCCESS || device >= MAX_DEVICES) {
    return;
  }
  bool is_chosen = choose(call);
  (is_chosen ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&state.gate);
  gated_call = call->data->functionName;
  CUcontext before = atomic_exchange(&state.busy[device], context);
  if (before && before != context) state.busy[device] = MANY;
  if (is_chosen && state.is_on && !state.has_failed) begin_kernel(context, device);
}

static void keep(uint32_t correlation, int64_t end_ns, double duration_ns, const double *values) {
  size_t size_bytes = state.config->n_counters * sizeof *values;
  replayed_kernel kernel = {correlation, end_ns - llround(duration_ns), end_ns, NULL};
  if (!rcuda_reserve(&results.waiting, &results.capacity, results.n_waiting + 1, sizeof kernel))
    return;
  kernel.values = malloc(size_bytes);
  if (kernel.values) memcpy(kernel.values, values, size_bytes);
  results.waiting[results.n_waiting++] = kernel;
}

/* CUPTI never finishes a replayed kernel's record, so only a forced flush gives it. That would cut
 * short the records of running work, but a replay leaves none in its own context. */
static void release_record(CUcontext context) {
  bool is_all_idle = true;
  for (size_t i = 0; i < MAX_DEVICES; i++) {
    if (state.busy[i] == context) state.busy[i] = NULL;
    is_all_idle = is_all_idle && !state.busy[i];
  }
  if (is_all_idle) rcuda_cupti.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

static void end_kernel(const rcuda_driver_call *call, rcuda_meter *meter) {
  int64_t end_ns = rcuda_now_ns();
  double duration_ns = NAN;
  double values[RCUDA_MAX_COUNTERS];
  rcuda_error err;
  rcuda_status status = rcuda_meter_end(meter, &duration_ns, values, &err);
  /* A launch that the driver refused is no failure of the replay. */
  bool was_launched = call->has_succeeded;
  bool is_counted = was_launched && status == RCUDA_OK && !isnan(duration_ns);
  bool is_missed = was_launched && status == RCUDA_OK && !is_counted;

  pthread_mutex_lock(&state.lock);
  if (is_counted) keep(call->data->correlationId, end_ns, duration_ns, values);
  results.n_replayed += was_launched && !is_missed;
  bool has_never_worked = is_missed && results.n_replayed == 0;
  results.n_missed += is_missed && !has_never_worked;
  pthread_mutex_unlock(&state.lock);

  if (has_never_worked) {
    status =
        rcuda_fail(&err, RCUDA_UNSUPPORTED,
                   "CUPTI replayed no kernel, as happens with CUPTI 12 under a CUDA 13 driver.\n"
                   "Use the CUPTI of the driver's own CUDA version: see cudaDoctor().");
  }
  if (status != RCUDA_OK) abandon(meter, status, &err);
  if (is_counted) release_record(call->data->context);
}

static void replay_leave(const rcuda_driver_call *call) {
  if (!gated_call || strcmp(gated_call, call->data->functionName) != 0) return;
  if (running_meter) end_kernel(call, running_meter);
  running_meter = NULL;
  gated_call = NULL;
  pthread_rwlock_unlock(&state.gate);
}

static void replay_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
  if (id != CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING || !state.config) return;
  pthread_rwlock_wrlock(&state.gate);
  for (size_t i = 0; i < MAX_DEVICES; i++) {
    if (state.meters[i].context == resource->context) rcuda_meter_detach(&state.meters[i]);
    if (state.busy[i] == resource->context) state.busy[i] = NULL;
  }
  pthread_rwlock_unlock(&state.gate);
}

static void replay_start(rcuda_capture *capture) {
  for (size_t i = 0; i < MAX_DEVICES; i++)
    state.busy[i] = NULL;
  state.is_on = replay_listen(&capture->config);
}

/* It waits for a replay that has begun, but not for other work. */
static void replay_stop(rcuda_capture *capture) {
  (void)capture;
  if (!atomic_exchange(&state.is_on, false)) return;
  pthread_rwlock_rdlock(&state.gate);
  pthread_rwlock_unlock(&state.gate);
}

/* Gives a replayed kernel's row its counters and its time. */
static void replay_match(const rcuda_capture *capture, rcuda_operation *kernel) {
  if (!state.config) return;
  int64_t origin_ns = capture->log.origin_ns;
  RCUDA_HOLD(state.lock);
  for (size_t i = 0; i < results.n_waiting; i++) {
    replayed_kernel found = results.waiting[i];
    if (found.correlation != kernel->correlation) continue;
    kernel->counters = found.values;
    kernel->time = (rcuda_interval){true, found.start_ns - origin_ns, found.end_ns - origin_ns};
    results.waiting[i] = results.waiting[--results.n_waiting];
    break;
  }
}

static void write_plan(rcuda_writer *writer, const rcuda_plan *plan) {
  rcuda_writer_declare(writer, &counters_table);
  for (size_t i = 0; i < plan->n_counters; i++) {
    const rcuda_counter *counter = &plan->counters[i];
    bool exists = counter->metric[0];
    rcuda_cell cells[] = {rcuda_text_cell(state.config->counters[i]),
                          rcuda_text_cell(exists ? counter->unit : NULL),
                          rcuda_text_cell(exists ? counter->metric : NULL),
                          rcuda_cell_if(exists, counter->is_approximate)};
    rcuda_writer_row(writer, &counters_table, cells);
  }
}

static void replay_flush(rcuda_capture *capture) {
  if (!state.config) return;
  rcuda_run_log *log = &capture->log;
  RCUDA_HOLD(state.lock);
  if (results.first_plan && !results.has_logged_plan) write_plan(log->writer, results.first_plan);
  results.has_logged_plan = results.first_plan != NULL;
  if (state.has_failed && !results.has_logged_failure)
    rcuda_log_event(log, "uncounted", capture->time_ns);
  results.has_logged_failure = state.has_failed;
  rcuda_log_count(log, "replayed", capture->time_ns, results.n_replayed - results.n_logged);
  rcuda_log_count(log, "uncounted_graphs", capture->time_ns, results.n_graphs);
  rcuda_log_count(log, "uncounted_kernels", capture->time_ns, results.n_missed);
  results.n_logged = results.n_replayed;
  results.n_graphs = results.n_missed = 0;
}

/* The program is busy with its own work, so the capture thread writes to the standard error. */
static void show_progress(double after_s, bool has_stopped) {
  double now_s = (double)rcuda_now_ns() / RCUDA_SECOND_NS;
  if (results.n_seen == 0) results.next_s = now_s + after_s;
  results.n_seen = results.n_logged;
  bool is_due = results.n_seen > results.n_shown &&
                (now_s >= results.next_s || (has_stopped && results.n_shown > 0));
  if (!is_due && !(has_stopped && results.is_line_open)) return;

  bool is_terminal = isatty(STDERR_FILENO);
  results.is_line_open = is_terminal && !has_stopped;
  dprintf(STDERR_FILENO, "%sKernels replayed for counters: %" PRIu64 "%s", is_terminal ? "\r" : "",
          results.n_seen, results.is_line_open ? "" : "\n");
  results.n_shown = results.n_seen;
  results.next_s = now_s + (is_terminal ? 0 : PROGRESS_GAP_S);
}

static void replay_publish(rcuda_capture *capture) {
  if (!state.config) return;
  show_progress(capture->progress_after_s, !capture->is_in_stretch);
  RCUDA_HOLD(state.lock);
  capture->outcome.problems[RCUDA_COUNTING_PROBLEM] = results.failure;
  capture->outcome.problems[RCUDA_UNKNOWN_COUNTERS] = results.unknown;
  capture->outcome.chose_some = results.chose_some;
  capture->outcome.passed_some = results.passed_some;
}

const rcuda_component rcuda_replay_component = {.fork = replay_reset,
                                                .listen = replay_listen,
                                                .prepare = replay_prepare,
                                                .enter = replay_enter,
                                                .leave = replay_leave,
                                                .resource = replay_resource,
                                                .start = replay_start,
                                                .match = replay_match,
                                                .stop = replay_stop,
                                                .flush = replay_flush,
                                                .publish = replay_publish,
                                                .close = replay_close};
