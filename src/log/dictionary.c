#include "log/dictionary.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static int32_t *find_slot(const rcuda_dictionary *dictionary, rcuda_span word) {
  uint64_t at = rcuda_hash(RCUDA_HASH_SEED, word.text, word.size);
  for (;; at++) {
    int32_t *slot = &dictionary->slots[at & (dictionary->n_slots - 1)];
    if (*slot == 0 || rcuda_span_equals(word, dictionary->words[*slot - 1])) return slot;
  }
}

static bool grow_slots(rcuda_dictionary *dictionary) {
  size_t n_slots = dictionary->n_slots > 0 ? 2 * dictionary->n_slots : 64;
  int32_t *slots = n_slots <= INT32_MAX ? calloc(n_slots, sizeof *slots) : NULL;
  if (!slots) return false;
  free(dictionary->slots);
  dictionary->slots = slots;
  dictionary->n_slots = n_slots;
  for (size_t i = 0; i < dictionary->n_words; i++) {
    *find_slot(dictionary, rcuda_span_of(dictionary->words[i])) = (int32_t)i + 1;
  }
  return true;
}

int32_t rcuda_dictionary_add(rcuda_dictionary *dictionary, rcuda_span word) {
  if (2 * dictionary->n_words >= dictionary->n_slots && !grow_slots(dictionary)) return -1;
  int32_t *slot = find_slot(dictionary, word);
  if (*slot != 0) return *slot - 1;

  if (!rcuda_reserve(&dictionary->words, &dictionary->capacity, dictionary->n_words + 1,
                     sizeof *dictionary->words)) {
    return -1;
  }
  char *copy = strndup(word.text, word.size);
  if (!copy) return -1;
  dictionary->words[dictionary->n_words++] = copy;
  *slot = (int32_t)dictionary->n_words;
  return *slot - 1;
}

void rcuda_dictionary_clear(rcuda_dictionary *dictionary) {
  for (size_t i = 0; i < dictionary->n_words; i++)
    free(dictionary->words[i]);
  free(dictionary->words);
  free(dictionary->slots);
  *dictionary = (rcuda_dictionary){0};
}
