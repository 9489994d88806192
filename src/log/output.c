#include "log/output.h"

#include "log/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COUNT_BYTES = 64 };

static void keep_prefix(rcuda_output *output, rcuda_span lines, size_t n_written,
                        uint64_t n_operations) {
  for (size_t start = lines.size; start-- > 0;) {
    if (start > 0 && lines.text[start - 1] != '\n') continue;
    if (lines.text[start] != '#') n_operations--;
    if (start + COUNT_BYTES <= n_written) {
      output->kept = (rcuda_log_prefix){output->size + (off_t)start, n_operations};
      return;
    }
  }
}

bool rcuda_output_write(rcuda_output *output, rcuda_span lines, uint64_t n_operations) {
  size_t done = 0;
  while (done < lines.size) {
    ssize_t written = write(output->descriptor, lines.text + done, lines.size - done);
    if (written < 0 && errno != EINTR) break;
    if (written > 0) done += (size_t)written;
  }
  if (output->counts_losses) keep_prefix(output, lines, done, n_operations);
  output->size += (off_t)done;
  return done == lines.size;
}

void rcuda_output_count_losses(rcuda_output *output) {
  struct stat file;
  output->counts_losses = fstat(output->descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
                          !(fcntl(output->descriptor, F_GETFL) & O_APPEND);
  output->kept = (rcuda_log_prefix){output->size, 0};
}

/* Only a new count is written, as R may have added other logs to the file during a pause. */
void rcuda_output_note_loss(rcuda_output *output, uint64_t n_operations) {
  uint64_t n_lost = n_operations - output->kept.n_operations;
  if (!output->counts_losses || (output->has_counted && n_lost == output->n_lost)) return;
  char row[COUNT_BYTES];
  int size =
      snprintf(row, sizeof row, RCUDA_SIDE_ROW_MARK "events,unwritten,,%" PRIu64 "\n", n_lost);
  output->n_lost = n_lost;
  /* In this order, as the disk may give a freed block to someone else. */
  output->has_counted = pwrite(output->descriptor, row, (size_t)size, output->kept.size) == size &&
                        ftruncate(output->descriptor, output->kept.size + size) == 0;
}
