/* Finds the lines that hold certain words, in one pass and in any ASCII letter case. */
#ifndef RCUDA_SIEVE_H
#define RCUDA_SIEVE_H

#include "base/span.h"

/* Zeroed, it has no words. A set of words is a mask of their bits. */
typedef struct {
  char words[64][32];
  uint64_t by_opening[1 << 12];
} rcuda_sieve;

/* Adds words that spaces separate, and returns their set. One of under four bytes is left out, as
 * is one for which there is no room. */
uint64_t rcuda_sieve_add(rcuda_sieve *sieve, rcuda_span words);

/* Takes the next line that has any of the words from *rest, and returns them. 0 at the end. A NUL
 * ends a line too. */
uint64_t rcuda_sieve_next(const rcuda_sieve *sieve, rcuda_span *rest, rcuda_span *line);

#endif
