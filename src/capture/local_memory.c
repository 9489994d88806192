/* Each kernel's local memory. CUPTI's records have a field for it, but leave that at 0 for a stack
 * frame, so the driver is asked once for each kernel. */
#include "base/array.h"
#include "capture/capture.h"
#include "cuda/driver_api.h"
#include "log/dictionary.h"

#include <stdatomic.h>

enum { UNKNOWN = -1, RECENT_KERNELS = 251 /* a prime, as handles are evenly spaced */ };

/* Every launch reads it, so it shares no cache line with what the capture thread writes. */
static struct {
  _Alignas(64) atomic_bool is_wanted;
  atomic_uint profile; /* counts profilers, so no thread trusts what it saw in an earlier one */
} current;

static struct {
  pthread_mutex_t lock;
  rcuda_dictionary symbols;
  int *bytes; /* of each thread, by the symbol's number; UNKNOWN if kernels of that name differ */
  size_t capacity;
} known;

/* A handle may be used again after an unload, so the symbol must match too. */
typedef struct {
  CUfunction function;
  const char *symbol;
  unsigned profile;
} seen_kernel;

/* Spares a launch the lock and the driver. */
static _Thread_local seen_kernel recent[RECENT_KERNELS];

static void reset_lock(void) {
  pthread_mutex_init(&known.lock, NULL);
}

/* Another thread may still be in a callback of the profiler before. */
static bool forget_kernels(const rcuda_config *config) {
  RCUDA_HOLD(known.lock);
  rcuda_dictionary_clear(&known.symbols);
  current.is_wanted = config->selection & RCUDA_SELECT(RCUDA_COL_LOCAL_MEMORY);
  current.profile++;
  return current.is_wanted;
}

/* The CUDA runtime gives a CUkernel in place of a CUfunction. */
static int ask_driver(CUfunction function, CUcontext context) {
  const CUfunction_attribute attribute = CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES;
  int bytes;
  uint32_t device;
  bool is_known = rcuda_driver.function_attribute(&bytes, attribute, function) == CUDA_SUCCESS ||
                  (rcuda_cupti.device_of(context, &device) == CUPTI_SUCCESS &&
                   rcuda_driver.kernel_attribute(&bytes, attribute, (CUkernel)function,
                                                 (CUdevice)device) == CUDA_SUCCESS);
  return is_known ? bytes : UNKNOWN;
}

static void remember(const char *symbol, int bytes) {
  RCUDA_HOLD(known.lock);
  size_t n_before = known.symbols.n_words;
  if (rcuda_reserve(&known.bytes, &known.capacity, n_before + 1, sizeof *known.bytes)) {
    int32_t number = rcuda_dictionary_add(&known.symbols, rcuda_span_of(symbol));
    if (number >= 0) {
      bool agrees = (size_t)number == n_before || known.bytes[number] == bytes;
      known.bytes[number] = agrees ? bytes : UNKNOWN;
    }
  }
}

/* As a launch returns: by then the kernel is loaded. A kernel in a graph is never seen. */
static void learn_kernel(const rcuda_driver_call *call) {
  const CUpti_CallbackData *launch = call->data;
  CUfunction function = call->kernel;
  if (!call->has_succeeded || !function || !launch->symbolName) return;
  seen_kernel *slot = &recent[(uintptr_t)function % RECENT_KERNELS];
  if (slot->function == function && slot->symbol == launch->symbolName &&
      slot->profile == current.profile) {
    return;
  }
  *slot = (seen_kernel){function, launch->symbolName, current.profile};
  remember(launch->symbolName, ask_driver(function, launch->context));
}

static void complete_row(const rcuda_capture *capture, rcuda_operation *kernel) {
  (void)capture;
  if (!current.is_wanted || !kernel->method) return;
  RCUDA_HOLD(known.lock);
  int32_t number = rcuda_dictionary_find(&known.symbols, rcuda_span_of(kernel->method));
  if (number >= 0) kernel->local_bytes = known.bytes[number];
}

const rcuda_component rcuda_local_memory_component = {
    .fork = reset_lock, .listen = forget_kernels, .leave = learn_kernel, .match = complete_row};
