#include "capture/pc_sampling.h"

#include "capture/own_work.h"
#include "capture/watch.h"
#include "counters/hot_lines.h"
#include "counters/line_tables.h"
#include "counters/pc_sampler.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { MAX_DEVICES = 16 };

static struct {
  atomic_bool is_wanted;

  pthread_mutex_t lock; /* guards this group, and is held in CUPTI's sampling calls */
  rcuda_pc_sampler samplers[MAX_DEVICES]; /* a device samples one context at a time */
  rcuda_problem failure;
  bool is_on;
  uint64_t n_overflows, n_other_launches;

  pthread_mutex_t lines_lock; /* taken inside CUPTI's own locks, so never held round those calls */
  rcuda_hot_lines lines;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER, .lines_lock = PTHREAD_MUTEX_INITIALIZER};

/* What this thread is launching, whose module CUPTI names a moment later. */
static _Thread_local rcuda_launched_kernel launching;

/* For a forked child, which has no profiler and may inherit the locks held. */
static void reset(void) {
  memset(&state, 0, sizeof state);
  pthread_mutex_init(&state.lock, NULL);
  pthread_mutex_init(&state.lines_lock, NULL);
}

static void follow_forks(void) {
  pthread_atfork(NULL, NULL, reset);
}

bool rcuda_pc_sampling_open(const rcuda_config *config, bool sees_launches, rcuda_run_log *log) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, follow_forks);
  if (!(config->selection & RCUDA_SELECT_HOT_LINES)) return false;
  rcuda_hot_lines_declare(rcuda_run_log_writer(log));
  rcuda_problem *failure = &state.failure;
  if (config->n_counters > 0) {
    failure->status = rcuda_fail(&failure->error, RCUDA_UNSUPPORTED,
                                 "Counters need the same hardware.\nProfile once for each.");
  } else {
    failure->status = sees_launches ? rcuda_perf_load_sampling(&failure->error)
                                    : rcuda_fail_unsubscribed(&failure->error);
  }
  bool samples = failure->status == RCUDA_OK;
  state.is_wanted = true;
  return samples;
}

static void count_samples(const rcuda_pc_sampler *sampler, const CUpti_PCSamplingData *data) {
  state.n_overflows += data->droppedSamples > 0 || data->hardwareBufferFull;
  pthread_mutex_lock(&state.lines_lock);
  for (size_t i = 0; i < data->totalNumPcs; i++)
    rcuda_hot_lines_add(&state.lines, &data->pPcData[i], sampler->reasons, RCUDA_MAX_STALL_REASONS);
  pthread_mutex_unlock(&state.lines_lock);
}

/* NULL means every context. The caller holds the lock. */
static void pause_sampling(CUcontext context, bool detaches) {
  for (size_t i = 0; i < MAX_DEVICES; i++) {
    rcuda_pc_sampler *sampler = &state.samplers[i];
    if (!sampler->context || (context && sampler->context != context)) continue;
    rcuda_pc_sampler_pause(sampler, count_samples);
    if (detaches) rcuda_pc_sampler_detach(sampler);
  }
  for (size_t i = 0; i < MAX_DEVICES; i++) {
    if (state.samplers[i].is_running) return;
  }
  pthread_mutex_lock(&state.lines_lock);
  rcuda_line_tables_note_looked_up();
  pthread_mutex_unlock(&state.lines_lock);
}

void rcuda_pc_sampling_close(void) {
  if (!atomic_exchange(&state.is_wanted, false)) return;
  pthread_mutex_lock(&state.lock);
  pause_sampling(NULL, true);
  state.failure.status = RCUDA_OK;
  state.is_on = false;
  pthread_mutex_unlock(&state.lock);
  pthread_mutex_lock(&state.lines_lock);
  rcuda_hot_lines_clear(&state.lines);
  rcuda_line_tables_forget_numbers();
  pthread_mutex_unlock(&state.lines_lock);
}

static rcuda_status sample(rcuda_pc_sampler *sampler, CUcontext context, rcuda_error *err) {
  if (!sampler->context) RCUDA_TRY(rcuda_pc_sampler_attach(sampler, context, err));
  if (!state.is_on) return RCUDA_OK;
  if (sampler->context == context) return rcuda_pc_sampler_start(sampler, err);
  state.n_other_launches++;
  return RCUDA_OK;
}

static void interrupt(CUcontext context, bool detaches) {
  if (!state.is_wanted) return;
  pthread_mutex_lock(&state.lock);
  pause_sampling(context, detaches);
  pthread_mutex_unlock(&state.lock);
}

/* The earlier kernel may still be running, and has to end first. */
static void keep_modules_apart(CUcontext context) {
  pthread_mutex_lock(&state.lines_lock);
  bool may_confuse = launching.handle && rcuda_line_tables_may_confuse(launching);
  pthread_mutex_unlock(&state.lines_lock);
  if (!may_confuse) return;
  rcuda_own_work work;
  rcuda_own_work_begin_here(&work);
  rcuda_driver.context_synchronize();
  interrupt(context, false);
  rcuda_own_work_end(&work);
}

void rcuda_pc_sampling_note_launch(CUcontext context, CUfunction kernel, const char *name) {
  launching = (rcuda_launched_kernel){name ? kernel : NULL, 0};
  if (name) launching.name_hash = rcuda_hash(RCUDA_HASH_SEED, name, strlen(name));
  uint32_t device;
  if (!state.is_wanted || rcuda_watch_is_building_graph() ||
      rcuda_cupti.device_of(context, &device) != CUPTI_SUCCESS || device >= MAX_DEVICES) {
    return;
  }
  keep_modules_apart(context);
  pthread_mutex_lock(&state.lock);
  if (state.is_wanted && state.failure.status == RCUDA_OK) {
    state.failure.status = sample(&state.samplers[device], context, &state.failure.error);
  }
  pthread_mutex_unlock(&state.lock);
}

void rcuda_pc_sampling_note_module(const CUpti_ModuleResourceData *module) {
  if (!state.is_wanted) return;
  pthread_mutex_lock(&state.lines_lock);
  rcuda_line_tables_note(module->moduleId, module->pCubin, module->cubinSize, launching);
  pthread_mutex_unlock(&state.lines_lock);
}

/* The next module may get this one's addresses. The next launch starts sampling again. */
void rcuda_pc_sampling_note_unload(CUcontext context) {
  interrupt(context, false);
  pthread_mutex_lock(&state.lines_lock);
  rcuda_line_tables_forget_kernels();
  pthread_mutex_unlock(&state.lines_lock);
}

void rcuda_pc_sampling_forget(CUcontext context) {
  interrupt(context, true);
}

void rcuda_pc_sampling_start(void) {
  pthread_mutex_lock(&state.lock);
  state.is_on = state.is_wanted;
  pthread_mutex_unlock(&state.lock);
}

void rcuda_pc_sampling_stop(rcuda_run_log *log, int64_t time_ns) {
  if (!state.is_wanted) return;
  pthread_mutex_lock(&state.lock);
  state.is_on = false;
  pause_sampling(NULL, false);
  if (state.failure.status != RCUDA_OK) rcuda_log_event(log, "no_pcsamples", time_ns);
  rcuda_log_count(log, "lost_pcsamples", time_ns, state.n_overflows);
  rcuda_log_count(log, "other_context", time_ns, state.n_other_launches);
  state.n_overflows = state.n_other_launches = 0;
  pthread_mutex_unlock(&state.lock);
  pthread_mutex_lock(&state.lines_lock);
  rcuda_hot_lines_write(&state.lines, rcuda_run_log_writer(log));
  pthread_mutex_unlock(&state.lines_lock);
}

void rcuda_pc_sampling_report(rcuda_problem *failure) {
  if (!state.is_wanted) return;
  pthread_mutex_lock(&state.lock);
  *failure = state.failure;
  pthread_mutex_unlock(&state.lock);
}
