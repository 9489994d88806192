#include "host/peek.h"

#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { BLOCK_BYTES = RCUDA_PEEK_BLOCK_BYTES };

void rcuda_peeker_reset(rcuda_peeker *peeker) {
  peeker->process = getpid();
  peeker->has_failed = false;
  memset(peeker->addresses, 0xff, sizeof peeker->addresses);
}

/* A block is aligned, so it lies in one page. */
static const char *block_at(rcuda_peeker *peeker, const char *start) {
  size_t slot = (uintptr_t)start / BLOCK_BYTES % RCUDA_PEEK_BLOCKS;
  char *block = peeker->blocks[slot];
  if (peeker->addresses[slot] == (uintptr_t)start) return block;
  peeker->addresses[slot] = (uintptr_t)start;
  struct iovec to = {block, BLOCK_BYTES}, from = {(void *)start, BLOCK_BYTES};
  if (process_vm_readv(peeker->process, &to, 1, &from, 1, 0) != BLOCK_BYTES) {
    peeker->has_failed = true;
    memset(block, 0, BLOCK_BYTES);
  }
  return block;
}

void rcuda_peek(rcuda_peeker *peeker, void *to, const void *from, size_t size) {
  for (size_t done = 0; done < size;) {
    const char *next = (const char *)from + done;
    size_t offset = (uintptr_t)next % BLOCK_BYTES;
    size_t more = size - done < BLOCK_BYTES - offset ? size - done : BLOCK_BYTES - offset;
    memcpy((char *)to + done, block_at(peeker, next - offset) + offset, more);
    done += more;
  }
}
