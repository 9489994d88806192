/* Numbers threads for the log: 0 is the one that set the profiler up, and the rest count from 1. */
#ifndef RCUDA_THREAD_NUMBERS_H
#define RCUDA_THREAD_NUMBERS_H

#include "host/thread.h"

enum { RCUDA_NUMBERED_THREADS = 1024 };

/* Zero it, then number the main thread first. */
typedef struct {
  rcuda_thread threads[RCUDA_NUMBERED_THREADS];
  int count;
} rcuda_thread_numbers;

/* Either of a thread's ids finds it. -1 past the limit. */
int rcuda_thread_number(rcuda_thread_numbers *numbers, rcuda_thread thread);

#endif
