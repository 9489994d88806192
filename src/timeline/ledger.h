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

static inline void rcuda_ledger_add(rcuda_ledger *ledger, double start, double end, int activity) {
  size_t piece = ledger->size++;
  ledger->start[piece] = start;
  ledger->end[piece] = end;
  ledger->unclaimed[piece] = end - start;
  ledger->activity[piece] = activity;
}

/* A claim takes only from the activities that it `is_wanted` of, and adds to `left` what is then
 * unclaimed of each. Its events are in order of `start`. It adds to what each has `claimed`. */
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

/* Adds to `idle` the unclaimed time of the pieces whose middles lie between each event and the
 * next, and takes at `most` that of it, from all those pieces alike. */
void rcuda_claim_following(rcuda_ledger *ledger, const rcuda_claim *claim, const double *most,
                           double *idle);

#endif
