#include "capture/hidden.h"

#include <stdatomic.h>
#include <stddef.h>

/* A stop reads the records of all earlier pauses. */
enum { REMEMBERED_PAUSES = 4 };

/* A pause hides the correlations above `after`, up to `last`. */
static struct { _Atomic uint32_t after, last; } pauses[REMEMBERED_PAUSES];

static atomic_size_t n_pauses;
static atomic_bool is_hiding;
static _Atomic uint32_t last_shown;

/* Calls are noted out of order: a thread may lose its CPU, even through a start or a stop. */
static void raise_to(_Atomic uint32_t *highest, uint32_t correlation) {
  uint32_t seen = *highest;
  while (seen < correlation && !atomic_compare_exchange_weak(highest, &seen, correlation))
    continue;
}

void rcuda_hidden_forget(void) {
  is_hiding = false;
  n_pauses = 0;
  last_shown = 0;
  for (size_t i = 0; i < REMEMBERED_PAUSES; i++)
    pauses[i].last = 0;
}

void rcuda_hide_launches(bool hides) {
  if (hides && !is_hiding) {
    size_t pause = (n_pauses + 1) % REMEMBERED_PAUSES;
    pauses[pause].last = 0;
    pauses[pause].after = last_shown;
    n_pauses++;
  }
  is_hiding = hides;
}

void rcuda_hidden_note_work(uint32_t correlation) {
  if (n_pauses == 0) return;
  raise_to(is_hiding ? &pauses[n_pauses % REMEMBERED_PAUSES].last : &last_shown, correlation);
}

bool rcuda_is_hidden(uint32_t correlation) {
  for (size_t i = 0; n_pauses > 0 && i < REMEMBERED_PAUSES; i++) {
    if (correlation > pauses[i].after && correlation <= pauses[i].last) return true;
  }
  return false;
}
