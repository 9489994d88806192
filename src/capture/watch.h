/* Watches the program's driver calls through CUPTI's callback subscription, of which a process
 * has one. It tells when stopping is safe, and is the evidence when CUPTI's records are missing. */
#ifndef RCUDA_WATCH_H
#define RCUDA_WATCH_H

#include "base/status.h"
#include "cuda/cupti_api.h"
#include "log/config.h"

#include <cuda.h>
#include <stdbool.h>

/* Runs inside the program's driver calls, at their entry and exit, with none of our locks held. */
typedef void rcuda_call_observer(CUpti_CallbackId id, const CUpti_CallbackData *call);
enum { RCUDA_MAX_CALLBACK_ID = 2048 };
rcuda_span rcuda_watch_call_name(CUpti_CallbackId id); /* empty if there is no such call */

/* False when another tool has the subscription. Tracing works without it. `observer` may be NULL.
 */
bool rcuda_watch_begin(const rcuda_config *config, rcuda_call_observer *observer);
void rcuda_watch_end(void);

/* Until it is set to NULL, `divert` runs as each CUDA call begins and ends, in place of the watch.
 */
void rcuda_watch_divert(void (*divert)(void));
rcuda_status rcuda_fail_unsubscribed(rcuda_error *err); /* for what does need it */

/* The calling thread's own driver calls are not the program's. */
void rcuda_watch_ignore_this_thread(void);

/* Whether this launch failed. One that lacked resources still gets a record, with no times. */
bool rcuda_watch_was_refused(uint32_t correlation);

uint64_t rcuda_watch_launches(void);
uint32_t rcuda_watch_last_launch(void); /* the correlation of the calling thread's */

/* Counts calls made by threads other than the one that began the watch. */
uint64_t rcuda_watch_other_calls(void);
bool rcuda_watch_other_thread_is_inside(void);

/* Synchronising a context would ruin a graph that one of its streams is being captured into. */
bool rcuda_watch_is_building_graph(void);

/* The contexts that were given work and still exist. An unused slot is NULL. */
enum { RCUDA_WATCHED_CONTEXTS = 64 };
CUcontext rcuda_watch_context(size_t slot);

#endif
