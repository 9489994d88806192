#include "capture/timers.h"

#include "base/array.h"
#include "capture/capture.h"

#define COLUMN(number) {#number, RCUDA_DOUBLE},
RCUDA_SIDE_TABLE(timers, {"name", RCUDA_TEXT}, RCUDA_TIMER_NUMBERS(COLUMN));

typedef struct {
  rcuda_timer_table table;
  int peak_khz;
} snapshot;

typedef struct module {
  struct module *next;
  rcuda_context context;
  CUdeviceptr table;
  bool is_counted;    /* in the present stretch */
  snapshot *baseline; /* NULL if it was loaded during the stretch */
} module;

typedef struct {
  rcuda_timer_total *items; /* in order of name */
  size_t count, capacity;
} named_totals;

static struct {
  pthread_mutex_t lock;
  module *modules;
  bool is_on, is_declared;
  named_totals totals;
  uint64_t n_unread;
} state;

static void timers_reset(void) {
  memset(&state, 0, sizeof state);
  pthread_mutex_init(&state.lock, NULL);
}

/* The caller frees *out, even after a failure. */
static CUresult take_snapshot(const module *source, snapshot **out) {
  snapshot *taken = *out = malloc(sizeof *taken);
  if (!taken) return CUDA_ERROR_OUT_OF_MEMORY;
  rcuda_own_work work;
  CUdevice device;
  CUresult result = rcuda_own_work_begin(&work, source->context);
  if (!result) result = rcuda_driver.context_device(&device);
  if (!result)
    result =
        rcuda_driver.device_attribute(&taken->peak_khz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, device);
  if (!result) result = rcuda_own_work_read(&taken->table, source->table, sizeof taken->table);
  rcuda_own_work_end(&work);
  return result;
}

static void subtract(rcuda_timer_table *later, const rcuda_timer_table *earlier) {
  later->long_cycles -= earlier->long_cycles;
  later->long_ns -= earlier->long_ns;
  for (int slot = 0; slot <= RCUDA_MAX_TIMERS; slot++) {
    for (int bin = 0; bin < RCUDA_TIMER_BINS; bin++)
      later->slots[slot].bins[bin] -= earlier->slots[slot].bins[bin];
  }
}

static rcuda_timer_total *total_named(named_totals *totals, const char *name) {
  size_t i = 0;
  while (i < totals->count && strcmp(totals->items[i].histogram.name, name) < 0)
    i++;
  if (i < totals->count && strcmp(totals->items[i].histogram.name, name) == 0)
    return &totals->items[i];
  size_t size = sizeof *totals->items;
  if (!rcuda_reserve(&totals->items, &totals->capacity, totals->count + 1, size)) return NULL;
  memmove(&totals->items[i + 1], &totals->items[i], (totals->count++ - i) * size);
  return memset(&totals->items[i], 0, size);
}

/* Adds what the module has counted since its baseline. */
static CUresult add_counts(named_totals *totals, const module *source) {
  snapshot *now;
  CUresult result = take_snapshot(source, &now);
  if (!result && source->baseline) subtract(&now->table, &source->baseline->table);
  for (int slot = 0; !result && slot <= RCUDA_MAX_TIMERS; slot++) {
    const char *name = rcuda_timer_name(&now->table, slot);
    rcuda_timer_total *total = name ? total_named(totals, name) : NULL;
    if (total) rcuda_timer_add(total, name, &now->table, slot, now->peak_khz / 1000.0);
    if (name && !total) result = CUDA_ERROR_OUT_OF_MEMORY;
  }
  free(now);
  return result;
}

CUresult rcuda_timers_read(rcuda_context context, CUdeviceptr table,
                           rcuda_timer_row rows[RCUDA_MAX_TIMERS + 1], int *n_rows) {
  named_totals totals = {0};
  CUresult result = add_counts(&totals, &(module){.context = context, .table = table});
  for (*n_rows = 0; *n_rows < (int)totals.count; ++*n_rows)
    rows[*n_rows] = rcuda_timer_summarise(&totals.items[*n_rows]);
  free(totals.items);
  return result;
}

static void drop_baseline(module *each) {
  free(each->baseline);
  each->baseline = NULL;
  each->is_counted = false;
}

static void finish_counting(module *each) {
  if (each->is_counted && add_counts(&state.totals, each) != CUDA_SUCCESS) state.n_unread++;
  drop_baseline(each);
}

bool rcuda_timers_add(rcuda_context context, CUdeviceptr table) {
  module *added = malloc(sizeof *added);
  if (!added) return false;
  RCUDA_HOLD(state.lock);
  *added = (module){state.modules, context, table, state.is_on, NULL};
  state.modules = added;
  return true;
}

void rcuda_timers_remove(rcuda_context context, CUdeviceptr table) {
  RCUDA_HOLD(state.lock);
  for (module **link = &state.modules; *link; link = &(*link)->next) {
    module *each = *link;
    if (each->table != table || each->context.id != context.id) continue;
    if (each->is_counted) { /* unloading would wait for the module's kernels too */
      rcuda_own_work work;
      if (rcuda_own_work_begin(&work, context) == CUDA_SUCCESS) rcuda_driver.context_synchronize();
      rcuda_own_work_end(&work);
    }
    finish_counting(each);
    *link = each->next;
    free(each);
    break;
  }
}

/* A module that cannot be read now is in a context that can run nothing more. */
static void timers_start(rcuda_capture *capture) {
  (void)capture;
  RCUDA_HOLD(state.lock);
  for (module *each = state.modules; each; each = each->next) {
    drop_baseline(each);
    each->is_counted = take_snapshot(each, &each->baseline) == CUDA_SUCCESS;
  }
  state.is_on = true;
}

/* The rows cover the whole run so far. */
static void timers_stop(rcuda_capture *capture) {
  RCUDA_HOLD(state.lock);
  for (module *each = state.modules; each; each = each->next)
    finish_counting(each);
  for (size_t i = 0; i < state.totals.count; i++) {
    if (!state.is_declared) rcuda_writer_declare(capture->log.writer, &timers_table);
    state.is_declared = true;
    rcuda_timer_row row = rcuda_timer_summarise(&state.totals.items[i]);
#define CELL(number) rcuda_number_cell(row.number),
    rcuda_cell cells[] = {rcuda_text_cell(row.name), RCUDA_TIMER_NUMBERS(CELL)};
    rcuda_writer_row(capture->log.writer, &timers_table, cells);
  }
  rcuda_log_count(&capture->log, "unread_timers", capture->time_ns, state.n_unread);
  state.n_unread = 0;
  state.is_on = false;
}

static void timers_close(rcuda_capture *capture) {
  (void)capture;
  RCUDA_HOLD(state.lock);
  for (module *each = state.modules; each; each = each->next)
    drop_baseline(each);
  free(state.totals.items);
  state.totals = (named_totals){0};
  state.is_on = state.is_declared = false;
  state.n_unread = 0;
}

const rcuda_component rcuda_timers_component = {.fork = timers_reset,
                                                .start_totals = timers_start,
                                                .stop_totals = timers_stop,
                                                .close = timers_close};
