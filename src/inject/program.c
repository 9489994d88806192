#include "inject/inject.h"

#include <stdio.h>
#include <stdlib.h>

/* A forked worker's flushes may take this long, and after that a fiftieth of its time. */
#define FREE_FLUSHING_NS (50 * RCUDA_MILLISECOND_NS)
enum { FLUSHING_SHARE = 50 };

static struct {
  _Atomic(rcuda_session *) session;
  atomic_bool has_context, has_launched;
  bool is_forked;
  int64_t start_ns;
  atomic_int_least64_t flushing_ns;
} program;

/* Whether this process was forked and has not called exec: see `flags` in proc_pid_stat(5). */
static bool is_forked(void) {
  enum { FIELDS_BEFORE_FLAGS = 7, PF_FORKNOEXEC = 0x40 };
  char line[512] = "";
  FILE *file = fopen("/proc/self/stat", "re");
  if (!file) return false;
  const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
  fclose(file);
  for (int i = 0; field && i < FIELDS_BEFORE_FLAGS; i++)
    field = strchr(field + 1, ' ');
  return field && (strtoul(field, NULL, 10) & PF_FORKNOEXEC);
}

void rcuda_program_follow(rcuda_session *session) {
  program.is_forked = is_forked();
  program.start_ns = rcuda_now_ns();
  rcuda_ending_prepare(session);
  program.session = session;
}

static void switch_to(rcuda_mode mode) {
  if (!rcuda_session_is_ours(program.session)) return;
  rcuda_session_ask(program.session, mode);
  rcuda_session_wait(program.session, RCUDA_NO_LIMIT);
}

static void flush(void) {
  if (!rcuda_session_is_ours(program.session)) return;
  rcuda_session_ask_to_flush(program.session);
  rcuda_session_wait(program.session, RCUDA_NO_LIMIT);
}

/* Forked workers, R's and Python's alike, leave by _exit, which runs no handler. So any wait for
 * the GPU may be their last chance to log its work. */
static void flush_within_budget(void) {
  int64_t now_ns = rcuda_now_ns();
  if (program.flushing_ns > FREE_FLUSHING_NS + (now_ns - program.start_ns) / FLUSHING_SHARE) return;
  flush();
  program.flushing_ns += rcuda_now_ns() - now_ns;
}

/* The driver, the runtime and CUPTI set their exit handlers as each is first used. */
static void go_first_once(atomic_bool *is_done) {
  if (!*is_done && !atomic_exchange(is_done, true)) rcuda_ending_go_first();
}

void rcuda_program_observe_call(const rcuda_driver_call *call) {
  if (!program.session) return;
  rcuda_ending_halt_if_due();
  if (call->data->callbackSite == CUPTI_API_ENTER) {
    if (call->roles & RCUDA_DESTROYS_CONTEXT) flush();
    return;
  }
  if (call->roles & RCUDA_STARTS_PROFILER) switch_to(RCUDA_RUNNING);
  if (call->roles & RCUDA_STOPS_PROFILER) switch_to(RCUDA_PAUSED);
  if (call->roles & RCUDA_CREATES_CONTEXT) go_first_once(&program.has_context);
  if (call->roles & RCUDA_LAUNCHES_KERNEL) go_first_once(&program.has_launched);
  if ((call->roles & RCUDA_WAITS) && program.is_forked) flush_within_budget();
}
