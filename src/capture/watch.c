#include "capture/watch.h"

#include "base/span.h"
#include "capture/annotate.h"
#include "capture/hidden.h"
#include "capture/local_memory.h"
#include "capture/own_work.h"
#include "capture/pc_sampling.h"
#include "capture/replay.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef enum {
  OTHER,
  QUERY,
  ALLOCATION,
  LAUNCH,
  GRAPH,
  TRANSFER,
  BEGIN_GRAPH,
  END_GRAPH
} call_role;

/* The first match wins. Names, not the headers' numbers, so a newer driver's calls are known. */
static const struct {
  const char *prefix;
  call_role role;
} roles_by_name[] = {
    {"cuLaunchHostFunc", OTHER},
    {"cuLaunch", LAUNCH},
    {"cuGraphLaunch", GRAPH},
    {"cuMemcpy", TRANSFER},
    {"cuMemset", TRANSFER},
    {"cuStreamBeginCapture", BEGIN_GRAPH},
    {"cuStreamEndCapture", END_GRAPH},
    {"cuMemAlloc_v2", ALLOCATION},
    {"cuMemAllocAsync", ALLOCATION},
    {"cuMemAllocFromPool", ALLOCATION},
    {"cuMemAllocManaged", ALLOCATION},
    {"cuMemAllocHost_v2", ALLOCATION},
    {"cuMemHostAlloc", ALLOCATION},
    {"cuMemCreate", ALLOCATION},
    /* Too quick and too frequent to be worth a stack. */
    {"cuKernelGet", QUERY},
    {"cuCtxGet", QUERY},
    {"cuDeviceGet", QUERY},
    {"cuDevicePrimaryCtxGet", QUERY},
    {"cuFuncGet", QUERY},
    {"cuOccupancy", QUERY},
    {"cuGetProcAddress", QUERY},
    {"cuPointerGet", QUERY},
    {"cuStreamGet", QUERY},
    {"cuStreamIsCapturing", QUERY},
    {"cuEventQuery", QUERY},
};

enum { REMEMBERED_REFUSALS = 4096 };
static uint8_t roles[RCUDA_MAX_CALLBACK_ID];

/* Which of a launch's parameters is the kernel, from 1. Those before it are pointers. */
static uint8_t kernel_positions[RCUDA_MAX_CALLBACK_ID];
static const struct {
  const char *name;
  uint8_t position;
} kernel_positions_by_name[] = {
    {"cuLaunchKernel", 1}, {"cuLaunchKernelEx", 2}, {"cuLaunchCooperativeKernel", 1}};

static struct {
  CUpti_SubscriberHandle subscriber;
  bool is_subscribed;
  atomic_bool looks_inside; /* counters or PC sampling: a plain trace is spared their code */
  _Atomic pthread_t main_thread;
  rcuda_call_observer *_Atomic observer;
  atomic_uint_least64_t launches, other_calls;
  atomic_int others_inside, graphs_being_built;
  _Atomic(CUcontext) contexts[RCUDA_WATCHED_CONTEXTS];
  _Atomic uint32_t refused[REMEMBERED_REFUSALS]; /* launches that failed, by correlation */
} watch;

static void (*_Atomic diversion)(void);

static _Thread_local bool is_ignored;
static _Thread_local int call_depth;
static _Thread_local uint32_t last_launch;

static void remember_context(CUcontext context) {
  for (size_t i = 0; i < RCUDA_WATCHED_CONTEXTS; i++) {
    if (watch.contexts[i] == context) return;
  }
  for (size_t i = 0; i < RCUDA_WATCHED_CONTEXTS; i++) {
    CUcontext unused = NULL;
    if (atomic_compare_exchange_strong(&watch.contexts[i], &unused, context)) return;
  }
}

static void forget_context(CUcontext context) {
  for (size_t i = 0; i < RCUDA_WATCHED_CONTEXTS; i++) {
    CUcontext expected = context;
    atomic_compare_exchange_strong(&watch.contexts[i], &expected, NULL);
  }
}

static void count_other_thread(bool is_entering) {
  if (is_entering) {
    call_depth++;
    watch.other_calls++;
    watch.others_inside++;
  } else if (call_depth > 0) { /* the call may have begun before the watch did */
    call_depth--;
    watch.others_inside--;
  }
}

static bool gives_work(call_role role) {
  return role == LAUNCH || role == GRAPH || role == TRANSFER;
}

static CUfunction launched_function(CUpti_CallbackId id, const CUpti_CallbackData *launch) {
  const CUfunction *parameters = launch->functionParams;
  return parameters && kernel_positions[id] > 0 ? parameters[kernel_positions[id] - 1] : NULL;
}

static void note_work(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  call_role role = roles[id];
  rcuda_hidden_note_work(call->correlationId);
  if (role != TRANSFER) {
    rcuda_pc_sampling_note_launch(call->context, launched_function(id, call),
                                  role == LAUNCH ? call->symbolName : NULL);
  }
  rcuda_replay_enter(call, role == LAUNCH  ? RCUDA_ONE_KERNEL
                           : role == GRAPH ? RCUDA_GRAPH
                                           : RCUDA_OTHER_WORK);
}

static void note_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
  if (id == CUPTI_CBID_RESOURCE_MODULE_PROFILED) {
    rcuda_pc_sampling_note_module(resource->resourceDescriptor);
  } else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING) {
    rcuda_pc_sampling_note_unload(resource->context);
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    forget_context(resource->context);
    rcuda_replay_forget(resource->context);
    rcuda_pc_sampling_forget(resource->context);
  }
}

static void note_return(CUpti_CallbackId id, const CUpti_CallbackData *call) {
  call_role role = roles[id];
  bool has_succeeded = *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS;
  /* First, as a replay hands over the kernel's record at once. */
  if (role == LAUNCH && has_succeeded) rcuda_local_memory_note(launched_function(id, call), call);
  if (gives_work(role) && watch.looks_inside) rcuda_replay_leave(call);
  /* Ending a capture ends it even when the graph turns out to be invalid. */
  if (role == END_GRAPH && watch.graphs_being_built > 0) watch.graphs_being_built--;
  if (!has_succeeded) {
    if (role == ALLOCATION) rcuda_annotate_failed_allocation(call);
    if (role == LAUNCH)
      watch.refused[call->correlationId % REMEMBERED_REFUSALS] = call->correlationId;
    return;
  }
  if (role == LAUNCH) last_launch = call->correlationId;
  if (role == BEGIN_GRAPH) watch.graphs_being_built++;
  if (role == LAUNCH && watch.graphs_being_built == 0) watch.launches++;
  if (gives_work(role)) remember_context(call->context);
}

/* CUPTI sets symbolName only for a kernel's launch. */
static const char *work_of(call_role role, const CUpti_CallbackData *call) {
  if (role == LAUNCH && call->symbolName) return call->symbolName;
  return gives_work(role) ? call->functionName : NULL;
}

/* Runs on whichever thread calls CUDA, inside the call. */
static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
  (void)unused;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    note_resource(id, data);
    return;
  }
  const CUpti_CallbackData *call = data;
  if (rcuda_own_work_claim(call->correlationId)) return;
  void (*divert)(void) = diversion;
  if (divert && !is_ignored) {
    divert();
    if (diversion) return;
  }
  bool is_entering = call->callbackSite == CUPTI_API_ENTER;
  bool is_main_thread = pthread_equal(pthread_self(), watch.main_thread);
  if (!is_main_thread) {
    if (is_ignored) return;
    count_other_thread(is_entering);
  }
  call_role role = id < RCUDA_MAX_CALLBACK_ID ? roles[id] : OTHER;
  if (role == QUERY) return;
  rcuda_call_observer *observe = watch.observer;
  if (is_entering) {
    if (observe) observe(id, call);
    rcuda_annotate_call(call, is_main_thread, work_of(role, call));
    if (gives_work(role) && watch.looks_inside) note_work(id, call);
  } else {
    if (role != OTHER) note_return(id, call);
    if (observe) observe(id, call);
  }
}

static call_role role_of(rcuda_span name) {
  for (size_t i = 0; i < RCUDA_COUNT(roles_by_name); i++) {
    if (rcuda_span_starts(name, roles_by_name[i].prefix)) return roles_by_name[i].role;
  }
  return OTHER;
}

static uint8_t kernel_position_in(rcuda_span name) {
  rcuda_span without_suffix = rcuda_span_take(&name, '_');
  for (size_t i = 0; i < RCUDA_COUNT(kernel_positions_by_name); i++) {
    if (rcuda_span_is(without_suffix, kernel_positions_by_name[i].name))
      return kernel_positions_by_name[i].position;
  }
  return 0;
}

rcuda_span rcuda_watch_call_name(CUpti_CallbackId id) {
  const char *name = NULL;
  CUptiResult result = rcuda_cupti.callback_name(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
  return rcuda_span_of(result == CUPTI_SUCCESS && name ? name : "");
}

static void learn_roles(void) {
  for (CUpti_CallbackId id = 1; id < RCUDA_MAX_CALLBACK_ID; id++) {
    rcuda_span name = rcuda_watch_call_name(id);
    roles[id] = role_of(name);
    kernel_positions[id] = kernel_position_in(name);
  }
}

/* Field by field, as another thread may still be in a callback of the watch before. */
static void forget_calls(void) {
  watch.launches = watch.other_calls = 0;
  watch.others_inside = watch.graphs_being_built = 0;
  rcuda_hidden_forget();
  for (size_t i = 0; i < REMEMBERED_REFUSALS; i++)
    watch.refused[i] = 0;
  for (size_t i = 0; i < RCUDA_WATCHED_CONTEXTS; i++)
    watch.contexts[i] = NULL;
}

bool rcuda_watch_begin(const rcuda_config *config, rcuda_call_observer *observer) {
  rcuda_selection selection = config->selection;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, learn_roles);
  forget_calls();
  watch.main_thread = pthread_self();
  watch.observer = observer;
  watch.looks_inside = config->n_counters > 0 || (selection & RCUDA_SELECT_HOT_LINES);
  rcuda_local_memory_open(selection & RCUDA_SELECT(RCUDA_COL_LOCAL_MEMORY));
  /* A forked child subscribes before it has a session, and CUPTI allows one subscription. */
  watch.is_subscribed = watch.is_subscribed || rcuda_cupti.subscribe(&watch.subscriber, on_callback,
                                                                     NULL) == CUPTI_SUCCESS;
  if (watch.is_subscribed) {
    rcuda_cupti.enable_domain(1, watch.subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    rcuda_cupti.enable_callback(1, watch.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
  }
  /* The first comes at each launch, also for a module that was loaded before the profile. */
  if (watch.is_subscribed && (selection & RCUDA_SELECT_HOT_LINES)) {
    rcuda_cupti.enable_callback(1, watch.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_MODULE_PROFILED);
    rcuda_cupti.enable_callback(1, watch.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
  }
  return watch.is_subscribed;
}

rcuda_status rcuda_fail_unsubscribed(rcuda_error *err) {
  return rcuda_fail(err, RCUDA_BUSY,
                    "Another tool, such as torch.profiler, holds CUPTI's callbacks.\nRestart R.");
}

void rcuda_watch_end(void) {
  if (watch.is_subscribed) rcuda_cupti.unsubscribe(watch.subscriber);
  watch.is_subscribed = false;
}

bool rcuda_watch_was_refused(uint32_t correlation) {
  return correlation != 0 && watch.refused[correlation % REMEMBERED_REFUSALS] == correlation;
}

void rcuda_watch_divert(void (*divert)(void)) {
  diversion = divert;
}

void rcuda_watch_ignore_this_thread(void) {
  is_ignored = true;
}

uint64_t rcuda_watch_launches(void) {
  return watch.launches;
}

uint32_t rcuda_watch_last_launch(void) {
  return last_launch;
}

uint64_t rcuda_watch_other_calls(void) {
  return watch.other_calls;
}

bool rcuda_watch_other_thread_is_inside(void) {
  return watch.others_inside != 0;
}

bool rcuda_watch_is_building_graph(void) {
  return watch.graphs_being_built > 0;
}

CUcontext rcuda_watch_context(size_t slot) {
  return watch.contexts[slot];
}
