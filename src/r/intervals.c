#include "timeline/intervals.h"

#include "r/entries.h"
#include "r/vectors.h"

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
