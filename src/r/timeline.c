/* Each list has its struct's columns, in that order: see R/profile-timeline.R. */
#include "r/entries.h"
#include "r/vectors.h"
#include "timeline/claims.h"
#include "timeline/sweep.h"

enum { N_CAUSES = 7 }; /* R's idle_causes */

static const double *doubles(SEXP list, int index) {
  return REAL(VECTOR_ELT(list, index));
}

static const int *integers(SEXP list, int index) {
  return INTEGER(VECTOR_ELT(list, index));
}

static size_t n_rows(SEXP list) {
  return (size_t)XLENGTH(VECTOR_ELT(list, 0));
}

static rcuda_intervals as_intervals(SEXP list) {
  return (rcuda_intervals){n_rows(list), doubles(list, 0), doubles(list, 1)};
}

static rcuda_calls as_calls(SEXP list) {
  return (rcuda_calls){n_rows(list),      doubles(list, 0),  doubles(list, 1),  integers(list, 2),
                       integers(list, 3), integers(list, 4), integers(list, 5), integers(list, 6)};
}

/* Its row in R's activities_of(). */
static int number_of(rcuda_activity activity) {
  return N_CAUSES * (activity.frame > 0 ? activity.frame : 0) + activity.cause;
}

static double *add_zeros(SEXP list, size_t index, const char *name, size_t size) {
  double *zeros = REAL(rcuda_add_column(list, index, name, REALSXP, size));
  for (size_t i = 0; i < size; i++)
    zeros[i] = 0;
  return zeros;
}

/* They are in order of start, with no NA. */
SEXP rcuda_c_merge_intervals(SEXP start_sexp, SEXP end_sexp) {
  rcuda_intervals given = {(size_t)XLENGTH(start_sexp), REAL(start_sexp), REAL(end_sexp)};
  size_t size = rcuda_merge_intervals(&given, NULL, NULL);
  SEXP result = PROTECT(rcuda_new_named_list(2));
  double *start = REAL(rcuda_add_column(result, 0, "start", REALSXP, size));
  rcuda_merge_intervals(&given, start, REAL(rcuda_add_column(result, 1, "end", REALSXP, size)));
  UNPROTECT(1);
  return result;
}

static const char *const gpu_states[] = {"idle", "awaited", "working"};

typedef struct {
  double *times[RCUDA_COUNT(gpu_states)];
  size_t n_idle;
} totals;

static void add_to_totals(void *state, const rcuda_piece *piece) {
  totals *sums = state;
  sums->times[piece->gpu][number_of(piece->activity) - 1] += piece->end - piece->start;
  sums->n_idle += piece->gpu == RCUDA_GPU_IDLE;
}

/* Each points to where the next piece goes. */
typedef struct {
  double *start, *end;
  int *activity;
} piece_columns;

static void append_if_idle(void *state, const rcuda_piece *piece) {
  piece_columns *columns = state;
  if (piece->gpu != RCUDA_GPU_IDLE) return;
  *columns->start++ = piece->start;
  *columns->end++ = piece->end;
  *columns->activity++ = number_of(piece->activity);
}

static SEXP add_list(SEXP list, size_t index, const char *name, size_t size) {
  rcuda_set_element(list, index, name, rcuda_new_named_list(size));
  return VECTOR_ELT(list, (R_xlen_t)index);
}

/* Returns each activity's `times` with the GPU in each state, and if wanted the idle `pieces`. */
SEXP rcuda_c_sweep(SEXP backdrop_sexp, SEXP calls_sexp, SEXP busy_sexp, SEXP n_activities_sexp,
                   SEXP wants_pieces_sexp) {
  rcuda_backdrop backdrop = {as_intervals(backdrop_sexp), integers(backdrop_sexp, 2),
                             integers(backdrop_sexp, 3), integers(backdrop_sexp, 4)};
  rcuda_calls calls = as_calls(calls_sexp);
  rcuda_intervals busy = as_intervals(busy_sexp);
  bool wants_pieces = Rf_asLogical(wants_pieces_sexp);
  SEXP result = PROTECT(rcuda_new_named_list(1 + wants_pieces));

  SEXP times = add_list(result, 0, "times", RCUDA_COUNT(gpu_states));
  totals sums = {0};
  for (size_t i = 0; i < RCUDA_COUNT(gpu_states); i++)
    sums.times[i] = add_zeros(times, i, gpu_states[i], (size_t)Rf_asInteger(n_activities_sexp));
  rcuda_sweep(&backdrop, &calls, &busy, add_to_totals, &sums);

  if (wants_pieces) {
    SEXP pieces = add_list(result, 1, "pieces", 3);
    piece_columns columns;
    columns.start = REAL(rcuda_add_column(pieces, 0, "start", REALSXP, sums.n_idle));
    columns.end = REAL(rcuda_add_column(pieces, 1, "end", REALSXP, sums.n_idle));
    columns.activity = INTEGER(rcuda_add_column(pieces, 2, "activity", INTSXP, sums.n_idle));
    rcuda_sweep(&backdrop, &calls, &busy, append_if_idle, &columns);
  }
  UNPROTECT(1);
  return result;
}

SEXP rcuda_c_is_in_call(SEXP calls_sexp, SEXP times_sexp) {
  rcuda_calls calls = as_calls(calls_sexp);
  SEXP result = Rf_allocVector(LGLSXP, XLENGTH(times_sexp));
  rcuda_mark_in_call(&calls, REAL(times_sexp), (size_t)XLENGTH(times_sexp), LOGICAL(result));
  return result;
}

/* Returns what each event has `claimed`, and what is then `unclaimed` of each piece. */
SEXP rcuda_c_claim_around(SEXP pieces_sexp, SEXP is_open_sexp, SEXP unclaimed_sexp,
                          SEXP events_sexp) {
  SEXP result = PROTECT(rcuda_new_named_list(2));
  rcuda_set_element(result, 0, "unclaimed", Rf_duplicate(unclaimed_sexp));
  rcuda_ledger ledger = {as_intervals(pieces_sexp), integers(pieces_sexp, 2), LOGICAL(is_open_sexp),
                         REAL(VECTOR_ELT(result, 0))};
  rcuda_claimants events = {n_rows(events_sexp), doubles(events_sexp, 0), doubles(events_sexp, 1),
                            doubles(events_sexp, 2),
                            add_zeros(result, 1, "claimed", n_rows(events_sexp))};
  rcuda_claim_around(&ledger, &events);
  UNPROTECT(1);
  return result;
}
