/* A signal makes some blocking system calls fail with EINTR, which would shorten a sleep or break a
 * read. So a blocked thread is signalled only in a call that is sure to carry on afterwards. */
#ifndef RCUDA_BLOCKED_H
#define RCUDA_BLOCKED_H

#include <stdbool.h>
#include <stdint.h>

/* Returns a descriptor for the functions below, or -1 where the system does not say. */
int rcuda_blocked_open(uint32_t thread_id);

/* Whether the thread is blocked and can be signalled. One thread at a time may ask. */
bool rcuda_blocked_harmlessly(int descriptor);

/* For that signal's handler: makes the interrupted call start again if the kernel will not. */
void rcuda_blocked_resume(void *signal_context);

#endif
