#include "host/notes.h"

#include <stdatomic.h>

/* The capture thread empties it at least four times a second. */
enum { CAPACITY = 1 << 18 };

static struct {
  atomic_uint_least64_t number; /* of its note, from 1, once that is written */
  rcuda_note note;
} slots[CAPACITY];

static atomic_uint_least64_t n_posted, n_taken, n_dropped;

bool rcuda_note_post(const rcuda_note *note) {
  uint64_t index = n_posted;
  do {
    if (index >= n_taken + CAPACITY) {
      n_dropped++;
      return false;
    }
  } while (!atomic_compare_exchange_weak(&n_posted, &index, index + 1));
  slots[index % CAPACITY].note = *note;
  atomic_store_explicit(&slots[index % CAPACITY].number, index + 1, memory_order_release);
  return true;
}

bool rcuda_note_take(rcuda_note *note) {
  uint64_t index = n_taken;
  if (slots[index % CAPACITY].number != index + 1) return false;
  *note = slots[index % CAPACITY].note;
  n_taken = index + 1;
  return true;
}

void rcuda_notes_rewind(void) {
  uint64_t index = n_taken;
  uint64_t next_lap = (index + CAPACITY - 1) / CAPACITY * CAPACITY;
  if (atomic_compare_exchange_strong(&n_posted, &index, next_lap)) n_taken = next_lap;
}

uint64_t rcuda_notes_take_dropped(void) {
  return atomic_exchange(&n_dropped, 0);
}
