/* Notes what one thread, R's, is doing: its stack, and whether it runs, collects or is blocked.
 *
 * Only that thread may read its stack. It does so in its CUDA calls, on a timer of its own CPU
 * time, which cannot interrupt a blocking call, and when it is signalled while harmlessly blocked.
 * A second thread watches its CPU clock. SIGPROF is left to Rprof. */
#ifndef RCUDA_SAMPLER_H
#define RCUDA_SAMPLER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  void (*forget)(void);                     /* the tree of stacks has been cleared */
  int32_t (*read_stack)(bool is_in_signal); /* see stacks.h */
  bool (*is_collecting)(void);              /* may be called on any thread */
} rcuda_stack_source;

/* On the thread to be sampled. A NULL source turns the rest of this file into no-ops. */
void rcuda_sampler_prepare(const rcuda_stack_source *source);

/* On any one thread. False if the system gives no timer or thread for it. */
bool rcuda_sampler_start(void);
void rcuda_sampler_stop(void);

/* On the sampled thread, as it enters CUDA. */
void rcuda_sample_call(void);

/* On the sampled thread: it has been in the profiler's own code since `start_ns`, for `cost_ns`, or
 * until the stop if that is negative. */
void rcuda_sample_own_cost(int64_t start_ns, int64_t cost_ns);

/* On another thread, as it launches work: brings the sampled thread's stack up to date. */
void rcuda_sample_for_other_thread(void);

#endif
