/* Finds the lines that hold certain words, in one pass and in any ASCII letter case. */
#ifndef RCUDA_SIEVE_H
#define RCUDA_SIEVE_H

#include "base/span.h"

enum { RCUDA_SIEVE_WORDS = 64, RCUDA_SIEVE_SLOTS = 1 << 12 };

/* Zeroed, it has no words. A set of words is a mask of their bits. */
typedef struct {
  const char *words[RCUDA_SIEVE_WORDS];
  int n_words;
  uint64_t by_opening[RCUDA_SIEVE_SLOTS];
} rcuda_sieve;

/* Returns the word's bit, or 0 if the sieve is full or the word has under four bytes. The word must
 * outlive the sieve. */
uint64_t rcuda_sieve_add(rcuda_sieve *sieve, const char *word);

/* Takes the next line that has any of the words from *rest, and returns them. 0 at the end. A NUL
 * ends a line too. */
uint64_t rcuda_sieve_next(const rcuda_sieve *sieve, rcuda_span *rest, rcuda_span *line);

#endif
