#include "log/sieve.h"

#include "base/status.h"

enum { OPENING_BYTES = sizeof(uint32_t) };

/* Setting bit 5 makes a letter lower case. What else it confuses is told apart later. */
static size_t slot_of(const char *text) {
  uint32_t opening;
  memcpy(&opening, text, sizeof opening);
  return ((opening | 0x20202020U) * 2654435761U) >> 20;
}

uint64_t rcuda_sieve_add(rcuda_sieve *sieve, rcuda_span words) {
  uint64_t set = 0;
  while (words.size > 0) {
    rcuda_span word = rcuda_span_take_word(&words);
    for (size_t i = 0; word.size >= OPENING_BYTES && i < RCUDA_COUNT(sieve->words); i++) {
      if (sieve->words[i][0] && !rcuda_span_is(word, sieve->words[i])) continue;
      rcuda_span_quote(word, sieve->words[i], sizeof sieve->words[i]);
      sieve->by_opening[slot_of(word.text)] |= UINT64_C(1) << i;
      set |= UINT64_C(1) << i;
      break;
    }
  }
  return set;
}

static uint64_t words_at(const rcuda_sieve *sieve, rcuda_span text, uint64_t known) {
  if (text.size < OPENING_BYTES) return 0;
  uint64_t found = 0;
  for (uint64_t left = sieve->by_opening[slot_of(text.text)] & ~known; left; left &= left - 1) {
    int word = __builtin_ctzll(left);
    if (rcuda_span_starts(text, sieve->words[word])) found |= UINT64_C(1) << word;
  }
  return found;
}

uint64_t rcuda_sieve_next(const rcuda_sieve *sieve, rcuda_span *rest, rcuda_span *line) {
  const rcuda_span text = *rest;
  uint64_t found = 0;
  size_t start = 0, at = 0;
  for (; at < text.size; at++) {
    char byte = text.text[at];
    if (byte != '\n' && byte != '\r' && byte != '\0') {
      found |= words_at(sieve, (rcuda_span){text.text + at, text.size - at}, found);
    } else if (found) {
      break;
    } else {
      start = at + 1;
    }
  }
  *line = (rcuda_span){text.text + start, at - start};
  *rest = rcuda_span_from(text, at + 1);
  return found;
}
