#include "capture/block_times.h"

#include "base/array.h"
#include "capture/capture.h"
#include "ptx/twin.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

RCUDA_SIDE_TABLE(blocks, {"id", RCUDA_INTEGER}, {"block", RCUDA_INTEGER}, {"sm", RCUDA_INTEGER},
                 {"start", RCUDA_DOUBLE}, {"end", RCUDA_DOUBLE});

/* In one stretch. The blocks are counted for each context, and take 64 MiB there. */
enum { MAX_BLOCKS = 1 << 22, MAX_LAUNCHES = 1 << 15 };

typedef enum { NONE, NO_TWIN, GRID, FULL, NO_MEMORY, NO_CALLBACKS, N_REFUSALS } refusal;

static const char *const refusal_events[] = {
    [NO_TWIN] = "untimed_twin",
    [GRID] = "untimed_grid",
    [FULL] = "untimed_full",
    [NO_MEMORY] = "untimed_memory",
    [NO_CALLBACKS] = "untimed_callbacks",
};

typedef struct {
  rcuda_context context;
  CUdeviceptr address; /* 0 if the GPU had no room */
  size_t n_stamps;
} stamp_store;

typedef struct {
  uint32_t correlation;
  int registers;
  size_t store, first_stamp, n_blocks;
  uint64_t id;
  rcuda_interval time; /* not known until the kernel's record has come */
} timed_launch;

static struct {
  pthread_mutex_t lock; /* held through a twin's launch, so that its record finds it listed */
  atomic_bool is_on;
  bool sees_launches;
  stamp_store *stores;
  size_t n_stores, stores_capacity;
  timed_launch *launches; /* in order of correlation */
  size_t n_launches, launches_capacity;
  _Atomic uint64_t n_refused[N_REFUSALS];

  bool is_matching; /* the capture thread's own, as is this count */
  uint64_t n_plain_kernels;
} state;

static _Thread_local uint32_t last_launch; /* its correlation */

static void blocks_reset(void) {
  memset(&state, 0, sizeof state);
  pthread_mutex_init(&state.lock, NULL);
}

static bool blocks_listen(const rcuda_config *config) {
  return config->selection & RCUDA_SELECT_BLOCKS;
}

static void blocks_open(rcuda_capture *capture) {
  if (blocks_listen(&capture->config)) rcuda_writer_declare(capture->log.writer, &blocks_table);
}

static void blocks_leave(const rcuda_driver_call *call) {
  if (call->has_succeeded && (call->roles & RCUDA_LAUNCHES_KERNEL))
    last_launch = call->data->correlationId;
}

static stamp_store *store_in(rcuda_context context) {
  for (size_t i = 0; i < state.n_stores; i++) {
    if (state.stores[i].context.id == context.id) return &state.stores[i];
  }
  if (!rcuda_reserve(&state.stores, &state.stores_capacity, state.n_stores + 1,
                     sizeof *state.stores))
    return NULL;
  stamp_store *store = &state.stores[state.n_stores++];
  *store = (stamp_store){.context = context};
  rcuda_own_work work;
  if (rcuda_own_work_begin(&work, context) != CUDA_SUCCESS ||
      rcuda_driver.allocate(&store->address, MAX_BLOCKS * sizeof(rcuda_block_stamp)) !=
          CUDA_SUCCESS)
    store->address = 0;
  rcuda_own_work_end(&work);
  return store;
}

/* Prepares the next entry of the list of launches, which counts only once the launch succeeds. */
static rcuda_twin_launch make_room(const rcuda_twin *twin, rcuda_context context, double n_blocks) {
  if (!twin->function) return (rcuda_twin_launch){0, NO_TWIN};
  if (!state.sees_launches) return (rcuda_twin_launch){0, NO_CALLBACKS};
  if (n_blocks > MAX_BLOCKS) return (rcuda_twin_launch){0, GRID};
  const stamp_store *store = store_in(context);
  if (!store || store->address == 0) return (rcuda_twin_launch){0, NO_MEMORY};
  if (state.n_launches == MAX_LAUNCHES || store->n_stamps + (size_t)n_blocks > MAX_BLOCKS ||
      !rcuda_reserve(&state.launches, &state.launches_capacity, state.n_launches + 1,
                     sizeof(timed_launch))) {
    return (rcuda_twin_launch){0, FULL};
  }
  state.launches[state.n_launches] = (timed_launch){.registers = twin->registers,
                                                    .store = (size_t)(store - state.stores),
                                                    .first_stamp = store->n_stamps,
                                                    .n_blocks = (size_t)n_blocks};
  return (rcuda_twin_launch){store->address + store->n_stamps * sizeof(rcuda_block_stamp), NONE};
}

rcuda_twin_launch rcuda_twin_launch_begin(const rcuda_twin *twin, rcuda_context context,
                                          double n_blocks) {
  rcuda_twin_launch begun = {0, NONE};
  if (!twin || !state.is_on) return begun;
  pthread_mutex_lock(&state.lock);
  if (state.is_on) begun = make_room(twin, context, n_blocks);
  if (begun.stamps == 0) pthread_mutex_unlock(&state.lock);
  return begun;
}

void rcuda_twin_launch_end(rcuda_twin_launch begun, bool was_launched) {
  if (was_launched && begun.refusal != NONE) state.n_refused[begun.refusal]++;
  if (begun.stamps == 0) return;
  if (was_launched) {
    timed_launch *launch = &state.launches[state.n_launches++];
    launch->correlation = last_launch;
    state.stores[launch->store].n_stamps += launch->n_blocks;
  }
  pthread_mutex_unlock(&state.lock);
}

static void blocks_start(rcuda_capture *capture) {
  if (!blocks_listen(&capture->config)) return;
  state.sees_launches = capture->is_subscribed;
  state.is_matching = true;
  state.is_on = true;
}

static void blocks_stop(rcuda_capture *capture) {
  (void)capture;
  if (!state.is_on) return;
  RCUDA_HOLD(state.lock);
  state.is_on = false;
}

static int compare_correlation(const void *correlation, const void *launch) {
  return (int32_t)(*(const uint32_t *)correlation - ((const timed_launch *)launch)->correlation);
}

/* CUPTI may report 16 registers for a kernel that uses fewer, and then does so for its twin. */
static int as_cupti_counts(int original_registers, int twin_registers) {
  int least = twin_registers < 16 ? twin_registers : 16;
  return original_registers > least ? original_registers : least;
}

/* Gives a twin's row the original's name and registers. */
static void blocks_match(const rcuda_capture *capture, rcuda_operation *kernel) {
  (void)capture;
  if (!state.is_matching) return;
  const char *original = kernel->method ? rcuda_without_twin_prefix(kernel->method) : NULL;
  if (original == kernel->method) {
    state.n_plain_kernels++;
    return;
  }
  kernel->method = original;
  RCUDA_HOLD(state.lock);
  timed_launch *launch = state.n_launches == 0
                             ? NULL
                             : bsearch(&kernel->correlation, state.launches, state.n_launches,
                                       sizeof *launch, compare_correlation);
  if (launch) {
    launch->id = kernel->id;
    launch->time = kernel->time;
    kernel->shape.registers_per_thread =
        as_cupti_counts(launch->registers, kernel->shape.registers_per_thread);
  }
}

/* The start's missing high bits follow from the end. */
static uint64_t start_of(rcuda_block_stamp stamp) {
  uint64_t elapsed = stamp.end - (stamp.start_and_sm >> RCUDA_STAMP_SM_BITS);
  return stamp.end - (elapsed & UINT64_MAX >> RCUDA_STAMP_SM_BITS);
}

static void write_launch(rcuda_writer *writer, const timed_launch *launch,
                         const rcuda_block_stamp *stamps) {
  uint64_t first = UINT64_MAX;
  uint64_t last = 0;
  for (size_t i = 0; i < launch->n_blocks; i++) {
    if (start_of(stamps[i]) < first) first = start_of(stamps[i]);
    if (stamps[i].end > last) last = stamps[i].end;
  }
  /* CUPTI does not tell how it maps the GPU's timer to its own. The blocks lie inside their
   * operation, so centring them in it gives the smallest error. */
  int64_t spare_ns = launch->time.end_ns - launch->time.start_ns - (int64_t)(last - first);
  double first_ns = (double)launch->time.start_ns + round((double)spare_ns / 2);
  for (size_t i = 0; i < launch->n_blocks; i++) {
    rcuda_cell cells[] = {
        rcuda_number_cell((double)launch->id), rcuda_number_cell((double)i),
        rcuda_number_cell((double)(stamps[i].start_and_sm % (1U << RCUDA_STAMP_SM_BITS))),
        rcuda_number_cell((first_ns + (double)(start_of(stamps[i]) - first)) / 1000),
        rcuda_number_cell((first_ns + (double)(stamps[i].end - first)) / 1000)};
    rcuda_writer_row(writer, &blocks_table, cells);
  }
}

/* Returns how many launches were lost, as all are after a fault. */
static uint64_t write_store(rcuda_capture *capture, stamp_store *store) {
  if (store->n_stamps == 0) return 0;
  rcuda_block_stamp *stamps = calloc(store->n_stamps, sizeof *stamps);
  rcuda_own_work work;
  bool is_read =
      rcuda_own_work_begin(&work, store->context) == CUDA_SUCCESS && stamps &&
      rcuda_own_work_read(stamps, store->address, store->n_stamps * sizeof *stamps) == CUDA_SUCCESS;
  rcuda_own_work_end(&work);
  uint64_t n_lost = 0;
  for (size_t i = 0; i < state.n_launches; i++) {
    const timed_launch *launch = &state.launches[i];
    if (&state.stores[launch->store] != store || (capture->is_full && launch->id == 0)) continue;
    if (is_read && launch->time.is_known) {
      write_launch(capture->log.writer, launch, stamps + launch->first_stamp);
    } else {
      n_lost++;
    }
  }
  free(stamps);
  store->n_stamps = 0;
  return n_lost;
}

static void blocks_write(rcuda_capture *capture) {
  if (!state.is_matching) return;
  uint64_t n_lost = 0;
  for (size_t i = 0; i < state.n_stores; i++)
    n_lost += write_store(capture, &state.stores[i]);
  rcuda_log_count(&capture->log, "untimed_lost", capture->time_ns, n_lost);

  uint64_t n_unexplained = state.n_plain_kernels;
  for (refusal why = NO_TWIN; why < N_REFUSALS; why++) {
    uint64_t count = atomic_exchange(&state.n_refused[why], 0);
    if (count > n_unexplained) count = n_unexplained; /* the others have no rows */
    rcuda_log_count(&capture->log, refusal_events[why], capture->time_ns, count);
    n_unexplained -= count;
  }
  rcuda_log_count(&capture->log, "untimed_ptx", capture->time_ns, n_unexplained);
  state.n_launches = state.n_plain_kernels = 0;
  state.is_matching = false;
}

static void blocks_release(rcuda_capture *capture) {
  (void)capture;
  for (size_t i = 0; i < state.n_stores; i++) {
    rcuda_own_work work;
    if (rcuda_own_work_begin(&work, state.stores[i].context) == CUDA_SUCCESS &&
        state.stores[i].address != 0)
      rcuda_driver.release(state.stores[i].address);
    rcuda_own_work_end(&work);
  }
  free(state.stores);
  free(state.launches);
  state.stores = NULL;
  state.launches = NULL;
  state.n_stores = state.stores_capacity = state.launches_capacity = 0;
}

const rcuda_component rcuda_block_times_component = {.fork = blocks_reset,
                                                     .listen = blocks_listen,
                                                     .open = blocks_open,
                                                     .leave = blocks_leave,
                                                     .start = blocks_start,
                                                     .match = blocks_match,
                                                     .stop = blocks_stop,
                                                     .write = blocks_write,
                                                     .release = blocks_release};
