/* Unwinding costs tens of microseconds, so it is done once for each kernel and stack depth. After
 * that it is enough to see that two return addresses are still where they were. */
#include "host/libcall.h"

#include "host/loader.h"
#include "host/thread.h"
#include "log/dictionary.h"

#include <unwind.h>

enum { MAX_FRAMES = 96, N_BUCKETS = 1024, N_WAYS = 4 };

static const char *const libraries[] = {"libcublas", "libcufft",    "libcusolver", "libcurand",
                                        "libcudnn",  "libcusparse", "libcutensor", "libnccl"};
static const char *const plumbing[] = {"RCUDA", "libcupti", "libcuda.", "libcudart"};

typedef struct {
  const uintptr_t *slot; /* NULL where the architecture keeps it elsewhere */
  uintptr_t address;
} return_site;

typedef struct {
  const void *work, *depth;
  pthread_t thread;
  return_site sites[2];
  const char *name;
} known_path;

typedef struct {
  return_site sites[MAX_FRAMES]; /* innermost first */
  int count;
} native_stack;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static known_path known[N_BUCKETS][N_WAYS];
static unsigned n_learnt;
static rcuda_dictionary names;

static bool is_in(uintptr_t address, const char *const *prefixes, size_t count) {
  const char *path = rcuda_library_at(address, 1).path;
  for (size_t i = 0; path && i < count; i++) {
    if (rcuda_span_starts(rcuda_span_of(basename(path)), prefixes[i])) return true;
  }
  return false;
}

static bool is_in_library(uintptr_t address) {
  return is_in(address, libraries, RCUDA_COUNT(libraries));
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *data) {
  native_stack *stack = data;
  uintptr_t address = _Unwind_GetIP(frame);
  if (address == 0) return _URC_END_OF_STACK;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): on x86-64 a call leaves its return address here */
  const uintptr_t *slot = (const uintptr_t *)_Unwind_GetCFA(frame) - 1;
  stack->sites[stack->count++] = (return_site){*slot == address ? slot : NULL, address};
  return stack->count < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static const char *name_of_call(const native_stack *stack, int outermost) {
  uintptr_t called =
      outermost + 1 < stack->count ? rcuda_call_target(stack->sites[outermost + 1].address) : 0;
  const char *name = called && is_in_library(called) ? rcuda_function_at(called) : NULL;
  for (int i = outermost; i >= 0 && !name; i--) {
    uintptr_t in_call = stack->sites[i].address - 1;
    if (is_in_library(in_call)) name = rcuda_function_at(in_call);
  }
  return name;
}

static void unwind(known_path *path) {
  native_stack stack = {.count = 0};
  _Unwind_Backtrace(add_frame, &stack);
  int caller = 0;
  while (caller < stack.count &&
         is_in(stack.sites[caller].address, plumbing, RCUDA_COUNT(plumbing)))
    caller++;
  int outermost = stack.count - 1;
  while (outermost >= caller && !is_in_library(stack.sites[outermost].address - 1))
    outermost--;

  if (caller < stack.count) path->sites[0] = stack.sites[caller];
  if (outermost < caller) return;
  path->name = name_of_call(&stack, outermost);
  if (outermost + 1 < stack.count) path->sites[1] = stack.sites[outermost + 1];
}

/* It reads stack slots that other frames may now be using for something else. */
__attribute__((no_sanitize("address"))) static bool is_current(const known_path *path,
                                                               const known_path *now) {
  if (path->depth != now->depth || path->work != now->work ||
      !pthread_equal(path->thread, now->thread))
    return false;
  for (int i = 0; i < 2; i++) {
    if (path->sites[i].slot && *path->sites[i].slot != path->sites[i].address) return false;
  }
  return true;
}

const char *rcuda_libcall(const void *work, int64_t *unwound_at_ns) {
  known_path now = {.work = work, .depth = __builtin_frame_address(0), .thread = pthread_self()};
  static _Thread_local known_path latest; /* spares a loop of one kernel the lock */
  if (is_current(&latest, &now)) return latest.name;

  uint64_t hash = ((uintptr_t)work ^ (uintptr_t)now.depth) * 0x9e3779b97f4a7c15U;
  known_path *bucket = known[(hash >> 32) % N_BUCKETS];

  bool is_known = false;
  pthread_mutex_lock(&lock);
  for (int way = 0; way < N_WAYS && !is_known; way++) {
    is_known = is_current(&bucket[way], &now);
    if (is_known) latest = bucket[way];
  }
  pthread_mutex_unlock(&lock);
  if (is_known) return latest.name;

  *unwound_at_ns = rcuda_now_ns();
  unwind(&now); /* takes the loader's lock, so not under ours */
  RCUDA_HOLD(lock);
  int32_t code = now.name ? rcuda_dictionary_add(&names, rcuda_span_of(now.name)) : -1;
  now.name = code < 0 ? NULL : names.words[code];
  bucket[n_learnt++ % N_WAYS] = now;
  return now.name;
}
