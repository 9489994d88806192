/* A writer's file. If the disk fills, the log ends with a count of the operations lost. */
#ifndef RCUDA_OUTPUT_H
#define RCUDA_OUTPUT_H

#include "base/span.h"

#include <sys/types.h>

typedef struct {
  off_t size;
  uint64_t n_operations;
} rcuda_log_prefix;

/* Zero it, and set the descriptor. */
typedef struct {
  int descriptor;
  off_t size;
  bool counts_losses, has_counted;
  rcuda_log_prefix kept; /* the most of the log that leaves room for the count */
  uint64_t n_lost;
} rcuda_output;

/* False, with errno set, if not all were written. `n_operations` includes those in `lines`. */
bool rcuda_output_write(rcuda_output *output, rcuda_span lines, uint64_t n_operations);

/* Call it between the header and the first operation. Pipes and shared files get no count. */
void rcuda_output_count_losses(rcuda_output *output);

/* After a failed write, the event `unwritten` takes the place of the last few rows. */
void rcuda_output_note_loss(rcuda_output *output, uint64_t n_operations);

#endif
