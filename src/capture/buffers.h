/* Lends CUPTI its activity buffers, and queues the filled ones for the capture thread.
 * CUPTI's buffer callbacks take no argument of ours, so there is one pool in a process. */
#ifndef RCUDA_BUFFERS_H
#define RCUDA_BUFFERS_H

#include "base/status.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct rcuda_buffer {
  struct rcuda_buffer *next;
  size_t size; /* of the valid records */
  _Alignas(8) uint8_t records[];
} rcuda_buffer;

void rcuda_buffers_open(void);

/* Points CUPTI at this pool. Another tool may have pointed it elsewhere since the last time. */
rcuda_status rcuda_buffers_register(rcuda_error *err);

/* Sleeps until a buffer is filled, rcuda_buffers_wake() is called or the deadline passes. */
void rcuda_buffers_wait(int64_t deadline_ns);
void rcuda_buffers_wake(void);

rcuda_buffer *rcuda_buffers_take(void); /* the oldest filled one, or NULL */
void rcuda_buffers_recycle(rcuda_buffer *buffer);

/* Whether CUPTI still holds a buffer, as it does while one of its records is unfinished. */
bool rcuda_buffers_are_lent(void);

/* Stops waiting for lent buffers. They are never freed, as CUPTI may still write to them. */
void rcuda_buffers_abandon(void);

void rcuda_buffers_close(void);

#endif
