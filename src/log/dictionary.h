/* Numbers distinct strings from 0, so that a name repeated in a million rows is stored once. */
#ifndef RCUDA_DICTIONARY_H
#define RCUDA_DICTIONARY_H

#include "base/span.h"

/* A zeroed dictionary is empty. */
typedef struct {
  char **words;
  size_t n_words, capacity;
  int32_t *slots; /* open addressing: a word's number plus one, or 0 */
  size_t n_slots;
} rcuda_dictionary;

/* The word's number, or -1 when memory runs out. The word must hold no NUL. */
int32_t rcuda_dictionary_add(rcuda_dictionary *dictionary, rcuda_span word);
void rcuda_dictionary_clear(rcuda_dictionary *dictionary);

#endif
