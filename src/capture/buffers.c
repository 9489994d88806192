#include "capture/buffers.h"

#include "capture/capture.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Past MAX_FILLED, CUPTI drops and counts records, so a slow disk cannot fill memory. */
enum { BUFFER_BYTES = 1 << 20, MAX_FILLED = 256 };

static struct {
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool is_open, is_woken;
  rcuda_buffer *spare, *lent, *filled; /* filled is oldest first */
  size_t n_filled;
} pool;

static void reset_pool(void) {
  memset(&pool, 0, sizeof pool);
  pthread_mutex_init(&pool.lock, NULL);
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&pool.changed, &attributes);
  pthread_condattr_destroy(&attributes);
}

const rcuda_component rcuda_buffers_component = {.fork = reset_pool};

static void push(rcuda_buffer **list, rcuda_buffer *buffer) {
  buffer->next = *list;
  *list = buffer;
}

static rcuda_buffer *pop(rcuda_buffer **list) {
  rcuda_buffer *buffer = *list;
  if (buffer) *list = buffer->next;
  return buffer;
}

/* Runs on any thread that calls CUDA. */
static void CUPTIAPI lend_buffer(uint8_t **records, size_t *size, size_t *max_records) {
  RCUDA_HOLD(pool.lock);
  rcuda_buffer *buffer = NULL;
  if (pool.is_open && pool.n_filled < MAX_FILLED) {
    buffer = pool.spare ? pop(&pool.spare) : malloc(sizeof *buffer + BUFFER_BYTES);
  }
  if (buffer) push(&pool.lent, buffer);
  *records = buffer ? buffer->records : NULL;
  *size = buffer ? BUFFER_BYTES : 0;
  *max_records = 0;
}

static rcuda_buffer *reclaim(const uint8_t *records, size_t size) {
  for (rcuda_buffer **link = &pool.lent; *link; link = &(*link)->next) {
    if ((*link)->records == records) return pop(link);
  }
  /* Lent by the tool before us: not ours to keep or free, though it may hold our records. */
  rcuda_buffer *copy =
      size > 0 ? malloc(sizeof *copy + (size > BUFFER_BYTES ? size : BUFFER_BYTES)) : NULL;
  if (copy) memcpy(copy->records, records, size);
  return copy;
}

/* Runs on CUPTI's own thread, or on one that flushes. */
static void CUPTIAPI accept_buffer(CUcontext context, uint32_t stream, uint8_t *records,
                                   size_t capacity, size_t size) {
  (void)context, (void)stream, (void)capacity;
  RCUDA_HOLD(pool.lock);
  rcuda_buffer *buffer = reclaim(records, size);
  if (buffer && pool.is_open) {
    rcuda_buffer **end = &pool.filled;
    while (*end)
      end = &(*end)->next;
    buffer->size = size;
    push(end, buffer);
    pool.n_filled++;
    pthread_cond_signal(&pool.changed);
  } else {
    free(buffer);
  }
}

void rcuda_buffers_open(void) {
  RCUDA_HOLD(pool.lock);
  pool.is_open = true;
}

rcuda_status rcuda_buffers_register(rcuda_error *err) {
  return rcuda_cupti_check(rcuda_cupti.register_buffers(lend_buffer, accept_buffer),
                           "accept RCUDA as its client", err);
}

void rcuda_buffers_wait(int64_t deadline_ns) {
  struct timespec deadline = {deadline_ns / RCUDA_SECOND_NS, deadline_ns % RCUDA_SECOND_NS};
  RCUDA_HOLD(pool.lock);
  while (!pool.filled && !pool.is_woken) {
    if (pthread_cond_timedwait(&pool.changed, &pool.lock, &deadline) != 0) break;
  }
  pool.is_woken = false;
}

void rcuda_buffers_wake(void) {
  RCUDA_HOLD(pool.lock);
  pool.is_woken = true;
  pthread_cond_signal(&pool.changed);
}

rcuda_buffer *rcuda_buffers_take(void) {
  RCUDA_HOLD(pool.lock);
  rcuda_buffer *buffer = pop(&pool.filled);
  if (buffer) pool.n_filled--;
  return buffer;
}

void rcuda_buffers_recycle(rcuda_buffer *buffer) {
  RCUDA_HOLD(pool.lock);
  push(&pool.spare, buffer);
}

bool rcuda_buffers_are_lent(void) {
  RCUDA_HOLD(pool.lock);
  return pool.lent != NULL;
}

void rcuda_buffers_abandon(void) {
  RCUDA_HOLD(pool.lock);
  pool.lent = NULL;
}

void rcuda_buffers_close(void) {
  RCUDA_HOLD(pool.lock);
  pool.is_open = false;
  while (pool.spare)
    free(pop(&pool.spare));
  while (pool.filled)
    free(pop(&pool.filled));
  pool.n_filled = 0;
}
