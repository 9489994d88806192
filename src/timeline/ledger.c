#include "timeline/ledger.h"

#include "base/array.h"

#include <math.h>
#include <stdlib.h>

rcuda_status rcuda_ledger_new(rcuda_ledger **out, size_t capacity, rcuda_error *err) {
  size_t size_bytes = sizeof(rcuda_ledger) + capacity * (3 * sizeof(double) + sizeof(int));
  rcuda_ledger *ledger = malloc(size_bytes);
  if (!ledger) return rcuda_fail_memory(err);
  rcuda_expect_filling(ledger, size_bytes);
  double *cells = (double *)(ledger + 1);
  *ledger = (rcuda_ledger){0, cells, cells + capacity, cells + 2 * capacity,
                           (int *)(cells + 3 * capacity)};
  *out = ledger;
  return RCUDA_OK;
}

static inline double lesser(double a, double b) {
  return a < b ? a : b;
}

static inline double middle_of(const rcuda_ledger *ledger, size_t piece) {
  return (ledger->start[piece] + ledger->end[piece]) / 2;
}

static inline double overlap(const rcuda_ledger *ledger, size_t piece, double from, double to) {
  double start = ledger->start[piece] > from ? ledger->start[piece] : from;
  double length = lesser(ledger->end[piece], to) - start;
  return length > 0 ? length : 0;
}

/* Returns what it took. */
static inline double take_around(rcuda_ledger *ledger, size_t piece, double start, double end,
                                 double reach) {
  if (isnan(end + reach)) return 0;
  double wanted =
      overlap(ledger, piece, start - reach, start) + overlap(ledger, piece, end, end + reach);
  double taken = lesser(wanted, ledger->unclaimed[piece]);
  ledger->unclaimed[piece] -= taken;
  return taken;
}

void rcuda_claim_around(rcuda_ledger *ledger, const rcuda_claim *claim, const double *end,
                        const double *reach) {
  const double *start = claim->start;
  size_t next = 0;
  for (size_t piece = 0; piece < ledger->size; piece++) {
    if (!claim->is_wanted[ledger->activity[piece]]) continue;
    double middle = middle_of(ledger, piece);
    while (next < claim->n_events && start[next] <= middle)
      next++;
    if (next < claim->n_events) {
      claim->claimed[next] += take_around(ledger, piece, start[next], end[next], reach[next]);
    }
    if (next > 0) {
      size_t last = next - 1;
      claim->claimed[last] += take_around(ledger, piece, start[last], end[last], reach[last]);
    }
    claim->left[ledger->activity[piece]] += ledger->unclaimed[piece];
  }
}

/* Adds up the wanted pieces from `piece` on whose middles are before `time`, and returns the next.
 */
static size_t sum_until(const rcuda_ledger *ledger, const rcuda_claim *claim, size_t piece,
                        double time, double *sum) {
  double total = 0;
  for (; piece < ledger->size && middle_of(ledger, piece) < time; piece++) {
    if (claim->is_wanted[ledger->activity[piece]]) total += ledger->unclaimed[piece];
  }
  *sum += total;
  return piece;
}

static void take_share(rcuda_ledger *ledger, const rcuda_claim *claim, size_t from, size_t to,
                       double share) {
  for (size_t piece = from; piece < to; piece++) {
    if (!claim->is_wanted[ledger->activity[piece]]) continue;
    ledger->unclaimed[piece] -= ledger->unclaimed[piece] * share;
    claim->left[ledger->activity[piece]] += ledger->unclaimed[piece];
  }
}

void rcuda_claim_following(rcuda_ledger *ledger, const rcuda_claim *claim, const double *most,
                           double *idle) {
  double before = 0;
  size_t from = sum_until(ledger, claim, 0, claim->n_events ? claim->start[0] : INFINITY, &before);
  take_share(ledger, claim, 0, from, 0);
  for (size_t event = 0; event < claim->n_events; event++) {
    double until = event + 1 < claim->n_events ? claim->start[event + 1] : INFINITY;
    size_t to = sum_until(ledger, claim, from, until, &idle[event]);
    double taken = lesser(idle[event], most[event]);
    claim->claimed[event] += taken;
    take_share(ledger, claim, from, to, idle[event] > 0 ? taken / idle[event] : 0);
    from = to;
  }
}
