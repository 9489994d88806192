/* Writes the host's notes to the log's side tables. Only the capture thread uses it. */
#ifndef RCUDA_HOST_LOG_H
#define RCUDA_HOST_LOG_H

#include "capture/run_log.h"
#include "capture/thread_numbers.h"

typedef struct {
  rcuda_run_log *log;
  int32_t n_stacks; /* written so far */
} rcuda_host_log;

/* Declares the tables, and discards the notes that an earlier run left. */
void rcuda_host_log_open(rcuda_host_log *host, rcuda_run_log *log, rcuda_selection selection);
void rcuda_host_log_write(rcuda_host_log *host, rcuda_thread_numbers *threads);
void rcuda_host_log_discard(void);

#endif
