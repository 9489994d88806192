/* Reads memory that another thread may free at any moment. The kernel does the copying, so a bad
 * address is a failure and not a crash. */
#ifndef RCUDA_PEEK_H
#define RCUDA_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { RCUDA_PEEK_BLOCK_BYTES = 512, RCUDA_PEEK_BLOCKS = 128 };

/* Each copy is a system call, so the blocks that were copied are kept until the next reset. */
typedef struct {
  pid_t process;
  bool has_failed;
  uintptr_t addresses[RCUDA_PEEK_BLOCKS];
  char blocks[RCUDA_PEEK_BLOCKS][RCUDA_PEEK_BLOCK_BYTES];
} rcuda_peeker;

void rcuda_peeker_reset(rcuda_peeker *peeker);

/* What cannot be read comes as zeros, and sets `has_failed`. */
void rcuda_peek(rcuda_peeker *peeker, void *to, const void *from, size_t size);

#endif
