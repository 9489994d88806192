/* A stand-in for the driver and CUPTI, in one library. It runs no kernel: it provokes what a
 * healthy GPU will not, and plays back records from a real one. helper-standin.R lists its
 * settings. */
#ifndef STANDIN_H
#define STANDIN_H

#include <cuda.h>

/* Notes that `function` was called, and returns the error that it has been told to fail with. */
int standin_enter(const char *function);
#define STANDIN_ENTER()                                                                            \
  do {                                                                                             \
    int failure = standin_enter(__func__);                                                         \
    if (failure != 0) return failure;                                                              \
  } while (0)

double standin_setting(const char *name, double otherwise);

/* What the real driver tells CUPTI of. */
void standin_record_own_call(void);
void standin_announce_launch(CUcontext context);
void standin_announce_failed_allocation(size_t size);

#endif
