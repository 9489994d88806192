#include "host/sampler.h"

#include "host/blocked.h"
#include "host/notes.h"
#include "host/stacks.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel rounds the CPU timer up to its own tick, which is 1 to 10 ms. */
#define PERIOD_NS RCUDA_MILLISECOND_NS
/* Less CPU time than this is a signal's return or the clocks' noise, not R code. */
#define STILL_NS (15 * RCUDA_MICROSECOND_NS)
/* An answer takes microseconds, unless the thread has to wait for a CPU. */
#define ANSWER_TIMEOUT_NS (2 * RCUDA_MILLISECOND_NS)
#define ASK_AGAIN_NS (100 * RCUDA_MICROSECOND_NS)

enum { UNKNOWN_STACK = -1 };

static struct {
  const rcuda_stack_source *source;
  uint32_t thread_id;
  clockid_t cpu_clock;
  int signal;

  atomic_bool is_on;
  timer_t timer;
  pthread_t watcher;

  volatile sig_atomic_t is_reading;
  atomic_int last_stack;
  atomic_int_least64_t answered_cpu_ns; /* the sampled thread's clock when it last answered */

  atomic_int_least64_t asked_cpu_ns, answering_ns; /* its clock when asked; its time on answers */
  atomic_int_least64_t asked_ns;                   /* 0 unless an answer is on its way */

  pthread_mutex_t asking; /* guards this group */
  int blocked_descriptor;
  int64_t next_ask_ns;
} sampler = {.asking = PTHREAD_MUTEX_INITIALIZER, .blocked_descriptor = -1};

static void post_sample(const char *trigger, int32_t stack, int64_t time_ns, int64_t cost_ns) {
  sampler.last_stack = stack;
  rcuda_note_post(&(rcuda_note){
      .kind = RCUDA_NOTE_SAMPLE, .time_ns = time_ns, .sample = {trigger, cost_ns, stack}});
}

static int32_t read_stack(bool is_in_signal) {
  sampler.is_reading = true;
  int32_t stack = sampler.source->read_stack(is_in_signal);
  sampler.is_reading = false;
  return stack;
}

/* No R code has run since the question, so the stack dates from then, and the asker need not wait.
 */
static void answer(int32_t stack, int64_t now_ns, int64_t cost_ns) {
  int64_t cpu_ns = rcuda_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  sampler.answering_ns += cpu_ns - sampler.asked_cpu_ns;
  sampler.answered_cpu_ns = cpu_ns;
  int64_t asked_ns = atomic_exchange(&sampler.asked_ns, 0);
  post_sample("blocked", stack, asked_ns != 0 ? asked_ns : now_ns, cost_ns);
}

static void on_signal(int signal, siginfo_t *cause, void *context) {
  (void)signal;
  int saved_errno = errno;
  bool was_asked = cause->si_code != SI_TIMER;
  if (was_asked) rcuda_blocked_resume(context);
  if (sampler.is_on && !sampler.is_reading) {
    const char *running = sampler.source->is_collecting() ? "gc" : "running";
    int64_t start_ns = rcuda_now_ns();
    int32_t stack = read_stack(true);
    int64_t cost_ns = rcuda_now_ns() - start_ns;
    if (was_asked) {
      answer(stack, start_ns, cost_ns);
    } else {
      post_sample(running, stack, start_ns, cost_ns);
    }
  }
  errno = saved_errno;
}

void rcuda_sample_call(void) {
  if (!sampler.is_on) return;
  int32_t stack = read_stack(false);
  if (stack != sampler.last_stack) post_sample("call", stack, rcuda_now_ns(), 0);
}

void rcuda_sample_own_cost(int64_t start_ns, int64_t cost_ns) {
  if (sampler.is_on) post_sample("profiler", read_stack(false), start_ns, cost_ns);
}

static bool has_run_since_answering(void) {
  return rcuda_read_clock_ns(sampler.cpu_clock) - sampler.answered_cpu_ns > STILL_NS;
}

static bool awaits_answer(void) {
  int64_t asked_ns = sampler.asked_ns;
  return asked_ns != 0 && rcuda_now_ns() < asked_ns + ANSWER_TIMEOUT_NS;
}

/* Returns whether the thread has been asked for its stack. Hold `asking`. */
static bool ask_if_blocked(void) {
  if (awaits_answer()) return true;
  if (atomic_exchange(&sampler.asked_ns, 0) != 0) return false;
  int64_t now_ns = rcuda_now_ns();
  pid_t process = getpid();
  int64_t cpu_ns = rcuda_read_clock_ns(sampler.cpu_clock);
  if (!rcuda_blocked_harmlessly(sampler.blocked_descriptor)) return false;
  /* If it has run since, it may be in another call. This is the last thing before the signal. */
  if (rcuda_read_clock_ns(sampler.cpu_clock) != cpu_ns) return false;
  sampler.asked_cpu_ns = cpu_ns;
  sampler.asked_ns = now_ns;
  syscall(SYS_tgkill, process, sampler.thread_id, sampler.signal);
  return true;
}

void rcuda_sample_for_other_thread(void) {
  if (!sampler.is_on || awaits_answer() || !has_run_since_answering()) return;
  pthread_mutex_lock(&sampler.asking);
  int64_t now_ns = rcuda_now_ns();
  if (sampler.is_on && now_ns >= sampler.next_ask_ns && has_run_since_answering() &&
      !ask_if_blocked()) {
    sampler.next_ask_ns = now_ns + ASK_AGAIN_NS;
    if (sampler.last_stack != 0) post_sample("moved", 0, now_ns, 0);
  }
  pthread_mutex_unlock(&sampler.asking);
}

static void enter_state(const char **current, const char *state, int64_t time_ns) {
  if (*current == state) return;
  *current = state;
  rcuda_note_post(&(rcuda_note){.kind = RCUDA_NOTE_STATE, .time_ns = time_ns, .state = state});
}

/* Each period is split exactly by the CPU time that it took; only the order within it is a guess.
 */
static void *watch_cpu_clock(void *unused) {
  static const char running[] = "running", collecting[] = "gc", blocked[] = "blocked";
  const char *state = NULL;
  int64_t from_ns = rcuda_now_ns();
  int64_t from_cpu_ns = rcuda_read_clock_ns(sampler.cpu_clock);
  while (sampler.is_on) {
    rcuda_sleep_ns(PERIOD_NS);
    int64_t to_ns = rcuda_now_ns();
    /* Waking to answer does not end a wait. */
    from_cpu_ns += atomic_exchange(&sampler.answering_ns, 0);
    int64_t ran_ns = rcuda_read_clock_ns(sampler.cpu_clock) - from_cpu_ns;
    const char *on_cpu = sampler.source->is_collecting() ? collecting : running;
    bool was_blocked = to_ns - from_ns - ran_ns > STILL_NS;
    if (!was_blocked || ran_ns < STILL_NS) {
      enter_state(&state, was_blocked ? blocked : on_cpu, from_ns);
    } else if (state == blocked) {
      enter_state(&state, on_cpu, to_ns - ran_ns);
    } else {
      enter_state(&state, state ? state : on_cpu, from_ns);
      enter_state(&state, blocked, from_ns + ran_ns);
    }
    from_ns = to_ns;
    from_cpu_ns += ran_ns;

    /* Only a wait that has lasted is unlikely to end just as the signal is sent. */
    pthread_mutex_lock(&sampler.asking);
    if (ran_ns < STILL_NS && sampler.is_on && has_run_since_answering()) ask_if_blocked();
    pthread_mutex_unlock(&sampler.asking);
  }
  return unused;
}

/* A forked child has neither the timer nor the watcher. */
static void switch_off_in_child(void) {
  sampler.is_on = false;
  pthread_mutex_init(&sampler.asking, NULL);
}

/* The handler stays for good, since a signal may still be on its way after a stop. */
static void claim_signal(void) {
  pthread_atfork(NULL, NULL, switch_off_in_child);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int signal = SIGRTMAX - 2; signal >= SIGRTMIN && sampler.signal == 0; signal--) {
    struct sigaction present;
    bool is_free = sigaction(signal, NULL, &present) == 0 && present.sa_handler == SIG_DFL;
    if (is_free && sigaction(signal, &action, NULL) == 0) sampler.signal = signal;
  }
}

void rcuda_sampler_prepare(const rcuda_stack_source *source) {
  rcuda_stacks_clear();
  sampler.source = source;
  if (!source) return;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, claim_signal);
  source->forget();
  sampler.thread_id = rcuda_this_thread().system;
  pthread_getcpuclockid(pthread_self(), &sampler.cpu_clock);
}

static void release_timer(void) {
  timer_delete(sampler.timer);
  pthread_mutex_lock(&sampler.asking);
  if (sampler.blocked_descriptor >= 0) close(sampler.blocked_descriptor);
  sampler.blocked_descriptor = -1;
  pthread_mutex_unlock(&sampler.asking);
}

bool rcuda_sampler_start(void) {
  if (!sampler.source || sampler.signal == 0) return false;
  struct sigevent delivery = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = sampler.signal};
  delivery._sigev_un._tid = (pid_t)sampler.thread_id; /* glibc gives this field no public name */
  if (timer_create(sampler.cpu_clock, &delivery, &sampler.timer) != 0) return false;

  sampler.blocked_descriptor = rcuda_blocked_open(sampler.thread_id);
  sampler.last_stack = UNKNOWN_STACK;
  sampler.answered_cpu_ns = sampler.answering_ns = sampler.asked_ns = 0;
  sampler.is_on = true;
  if (pthread_create(&sampler.watcher, NULL, watch_cpu_clock, NULL) != 0) {
    sampler.is_on = false;
    release_timer();
    return false;
  }
  timer_settime(sampler.timer, 0, &(struct itimerspec){{0, PERIOD_NS}, {0, PERIOD_NS}}, NULL);
  return true;
}

void rcuda_sampler_stop(void) {
  if (!atomic_exchange(&sampler.is_on, false)) return;
  pthread_join(sampler.watcher, NULL);
  release_timer();
}
