/* Pieces of idle time, which are shared out among the events that they lie near. */
#ifndef RCUDA_LEDGER_H
#define RCUDA_LEDGER_H

#include "base/status.h"

/* The pieces are in order of time. */
typedef struct {
  size_t size;
  double *start, *end, *unclaimed;
  int *activity;
} rcuda_ledger;

/* Only the part of `capacity` that is used takes memory. free() frees it. */
rcuda_status rcuda_ledger_new(rcuda_ledger **out, size_t capacity, rcuda_error *err);

/* Time that goes on from the last piece, in the same activity, lengthens that piece. */
static inline void rcuda_ledger_add(rcuda_ledger *ledger, double start, double end, int activity) {
  size_t piece = ledger->size - 1;
  if (ledger->size == 0 || ledger->activity[piece] != activity || ledger->end[piece] != start) {
    piece = ledger->size++;
    ledger->start[piece] = start;
    ledger->activity[piece] = activity;
  }
  ledger->end[piece] = end;
  ledger->unclaimed[piece] = end - ledger->start[piece];
}

/* A claim gives idle time to events, which are in order of `start`, and adds it to their `claimed`.
 * Only activities with `is_wanted` set can lose idle time. What they keep is added to `left`. */
typedef struct {
  const int *is_wanted;
  double *left;
  size_t n_events;
  const double *start;
  double *claimed;
} rcuda_claim;

/* Takes the time within `reach` before and after each event, unless it has no end or no reach. A
 * piece goes to the event after its middle first, and then to the one before. */
void rcuda_claim_around(rcuda_ledger *ledger, const rcuda_claim *claim, const double *end,
                        const double *reach);

/* For each event, looks at the pieces whose middles lie between it and the next event. Adds their
 * unclaimed time to `idle`, and takes up to `most` of it, in proportion from each piece. */
void rcuda_claim_following(rcuda_ledger *ledger, const rcuda_claim *claim, const double *most,
                           double *idle);

#endif
