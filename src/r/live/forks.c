#include "r/live/forks.h"

#include "capture/own_work.h"
#include "capture/watch.h"
#include "cuda/cupti_api.h"
#include "cuda/driver_api.h"
#include "host/footprint.h"
#include "host/thread.h"
#include "r/live/contexts.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Nothing here waits longer for another thread. */
enum { PATIENCE_S = 5, SMALL_STACK_BYTES = 1 << 18 };
#define POLL_GAP_NS (RCUDA_MILLISECOND_NS / 10)

/* What children inherit. */
static struct {
  rcuda_session *session; /* NULL once it is finished, or a child has disowned it */
  rcuda_session_options options;
  rcuda_config config;
  char *kernels, *folder;
  SEXP fork_function, on_return;
  pthread_t r_thread;
  bool is_running;
  int64_t started_ns;
  pid_t attached_by;   /* the process that CUPTI's state belongs to, or 0 */
  bool cuda_is_spoilt; /* for children, as this process or an ancestor has initialised it */
  rcuda_code driver_code;
} plan;

static _Thread_local bool is_followed_fork, is_holding;

static struct {
  pthread_mutex_t lock;
  bool has_tried;
  size_t driver_pages; /* when the child began, if it is spoilt and wanted */
  bool counts_pages;
  rcuda_session *session;
} child;

static void name_file(char path[PATH_MAX], const char *extension) {
  snprintf(path, PATH_MAX, "%s/%d-%" PRId64 ".%s", plan.folder, (int)getpid(), rcuda_now_ns(),
           extension);
}

static void leave_note(const char *extension, const char *text) {
  char path[PATH_MAX];
  name_file(path, extension);
  FILE *file = fopen(path, "we");
  if (!file) return;
  fputs(text, file);
  fclose(file);
}

static void *release_parents_cupti(void *unused) {
  if (plan.session) rcuda_session_disown(plan.session);
  rcuda_watch_end();
  rcuda_cupti.finalize();
  return unused;
}

/* A flush would wait for ever for CUPTI's thread, which only the parent has. So a child lets go of
 * CUPTI, before it initialises CUDA. It does that on a thread that it can abandon, in case a lock
 * was held at the fork. A usual stack would be the lost thread's, and CUPTI would take one for the
 * other. */
static rcuda_status renew_cupti(rcuda_error *err) {
  if (plan.attached_by == 0 || plan.attached_by == getpid()) return RCUDA_OK;
  bool is_renewed = false;
  if (!plan.cuda_is_spoilt && !rcuda_cuda_is_initialised()) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    pthread_t thread;
    struct timespec deadline = {time(NULL) + PATIENCE_S, 0};
    is_renewed = pthread_create(&thread, &attributes, release_parents_cupti, NULL) == 0 &&
                 pthread_timedjoin_np(thread, NULL, &deadline) == 0;
    pthread_attr_destroy(&attributes);
  }
  plan.session = NULL;
  if (!is_renewed) {
    return rcuda_fail(err, RCUDA_UNSUPPORTED,
                      "CUDA and CUPTI have not survived the fork that made this process.\n"
                      "Fork before the first use of CUDA, or use a PSOCK cluster.");
  }
  plan.attached_by = 0;
  return RCUDA_OK;
}

/* It has what is left of the parent's window, and R's stack only if R's thread opens it. */
static rcuda_status open_childs_session(rcuda_error *err) {
  char path[PATH_MAX];
  name_file(path, "log");
  rcuda_session_options options = plan.options;
  double elapsed_s = (double)(rcuda_now_ns() - plan.started_ns) / RCUDA_SECOND_NS;
  options.duration_s -= fmax(0, elapsed_s - options.delay_s);
  options.delay_s = fmax(0, options.delay_s - elapsed_s);
  options.log_path = options.config_path = path;
  if (!pthread_equal(pthread_self(), plan.r_thread)) options.stack_source = NULL;
  return options.duration_s > 0 ? rcuda_session_open(&child.session, &options, err) : RCUDA_OK;
}

static void begin_capture(void) {
  rcuda_error err;
  if (open_childs_session(&err) != RCUDA_OK) leave_note("failed", err.message);
  if (!child.session) return;
  rcuda_session_ask(child.session, RCUDA_RUNNING);
  int64_t deadline_ns = rcuda_now_ns() + PATIENCE_S * RCUDA_SECOND_NS;
  while (!rcuda_session_has_settled(child.session) && rcuda_now_ns() < deadline_ns)
    rcuda_sleep_ns(POLL_GAP_NS);
  rcuda_watch_divert(NULL);
}

/* Runs in a CUPTI callback, on any thread of a child. Other threads wait until capture is on. */
static void on_childs_call(void) {
  static _Thread_local bool is_inside;
  if (is_inside) return;
  is_inside = true;
  pthread_mutex_lock(&child.lock);
  if (!child.has_tried && rcuda_cuda_is_initialised()) {
    child.has_tried = true;
    begin_capture();
  }
  pthread_mutex_unlock(&child.lock);
  is_inside = false;
}

static void ignore_call(void) {}

/* Any thread may fork, for any purpose. R must not allocate until the fork has returned. */
static void before_fork(void) {
  is_followed_fork = is_holding = false;
  if (plan.attached_by == 0 || !pthread_equal(pthread_self(), plan.r_thread)) return;
  if (!plan.cuda_is_spoilt) plan.cuda_is_spoilt = rcuda_cuda_is_initialised();
  is_followed_fork =
      plan.on_return && plan.options.stack_source && rcuda_running_function() == plan.fork_function;
  if (!is_followed_fork || !plan.session || !rcuda_session_is_ours(plan.session)) return;
  if (plan.folder) mkdir(plan.folder, S_IRWXU);
  is_holding = !plan.cuda_is_spoilt && rcuda_session_hold(plan.session, PATIENCE_S);
}

static void after_fork_in_parent(void) {
  if (is_holding) rcuda_session_release(plan.session);
}

static void after_fork_in_child(void) {
  memset(&child, 0, sizeof child);
  pthread_mutex_init(&child.lock, NULL);
  rcuda_watch_divert(ignore_call);
  if (is_followed_fork) {
    rcuda_run_on_return(plan.on_return);
  } else {
    plan.is_running = false;
  }
}

static void install_handlers(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void rcuda_forks_plan(rcuda_session *session, const rcuda_session_options *options) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handlers);
  free(plan.kernels);
  plan.kernels = options->kernels ? strdup(options->kernels) : NULL;
  plan.config = *options->config;
  plan.options = *options;
  plan.options.config = &plan.config;
  plan.options.kernels = plan.kernels;
  plan.options.starts_at_once = true;
  plan.options.show_progress = NULL;
  plan.session = session;
  plan.attached_by = getpid();
  if (plan.driver_code.size == 0) plan.driver_code = rcuda_code_of(&rcuda_driver.init);
  plan.r_thread = pthread_self();
  plan.started_ns = 0;
}

static void stop_following(void) {
  free(plan.folder);
  plan.folder = NULL;
  plan.is_running = false;
}

void rcuda_forks_note_mode(rcuda_mode mode) {
  plan.is_running = mode == RCUDA_RUNNING;
  if (plan.is_running && plan.started_ns == 0) plan.started_ns = rcuda_now_ns();
  if (mode == RCUDA_FINISHED) {
    plan.session = NULL;
    stop_following();
  }
}

void rcuda_forks_note_release(void) {
  plan.attached_by = 0;
}

void rcuda_forks_follow(const char *folder, SEXP fork_function, SEXP call) {
  if (!plan.on_return) {
    SEXP kept = PROTECT(Rf_list2(fork_function, call));
    R_PreserveObject(kept);
    UNPROTECT(1);
    plan.fork_function = fork_function;
    plan.on_return = CDR(kept);
  }
  plan.folder = strdup(folder);
}

void rcuda_forks_begin(void) {
  bool is_wanted = plan.is_running && plan.folder;
  rcuda_error err;
  if (plan.cuda_is_spoilt) {
    /* The driver turns this child's calls away before CUPTI hears of them. */
    child.counts_pages = is_wanted;
    if (is_wanted) child.driver_pages = rcuda_pages_in_use(plan.driver_code);
  } else if (renew_cupti(&err) != RCUDA_OK) {
    if (is_wanted) leave_note("failed", err.message);
  } else if (is_wanted) {
    plan.attached_by = getpid();
    rcuda_watch_divert(on_childs_call);
    rcuda_watch_begin(&plan.config, NULL);
  }
}

bool rcuda_forks_finish(rcuda_session_report *report) {
  if (child.counts_pages && rcuda_pages_in_use(plan.driver_code) > child.driver_pages) {
    leave_note("refused", "");
  }
  child.counts_pages = false;
  pthread_mutex_lock(&child.lock);
  rcuda_session *session = child.session;
  child.session = NULL;
  child.has_tried = true;
  pthread_mutex_unlock(&child.lock);
  if (!session) return false;
  rcuda_session_ask(session, RCUDA_FINISHED);
  while (!rcuda_session_has_settled(session))
    rcuda_sleep_ns(POLL_GAP_NS);
  rcuda_session_report_to(session, report);
  if (rcuda_session_close(session)) rcuda_forks_note_release();
  return true;
}

rcuda_status rcuda_forks_leave_parent(rcuda_error *err) {
  rcuda_forks_finish(&(rcuda_session_report){0});
  stop_following();
  RCUDA_TRY(renew_cupti(err));
  rcuda_watch_divert(NULL);
  return RCUDA_OK;
}
