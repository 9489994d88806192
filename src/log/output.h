/* The file under a writer: whole lines go in, and a full disk leaves a count of what did not. */
#ifndef RCUDA_OUTPUT_H
#define RCUDA_OUTPUT_H

#include "base/span.h"

#include <stdint.h>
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
  rcuda_log_prefix kept; /* the longest with room for the count after it */
  uint64_t n_lost;
} rcuda_output;

/* False, with errno set, if not all were written. `n_operations` is the log's, up to their end. */
bool rcuda_output_write(rcuda_output *output, rcuda_span lines, uint64_t n_operations);

/* Call it once the header is out, and before any operation. A pipe or a shared file is left alone.
 */
void rcuda_output_count_losses(rcuda_output *output);

/* After a failed write, the event `unwritten` takes the place of the last few rows. */
void rcuda_output_note_loss(rcuda_output *output, uint64_t n_operations);

#endif
