#include "occupancy/occupancy.h"

#include "r/entries.h"
#include "r/vectors.h"

#include <string.h>

_Static_assert(sizeof(rcuda_sm_limits) == 9 * sizeof(int), "R's sm_limit_names has each field");

/* Both are integer matrices with no NA and a column for each launch. `limits_sexp` has the fields
 * of rcuda_sm_limits; `shapes_sexp` has threads, registers, shared bytes and the most threads. */
SEXP rcuda_c_occupancy(SEXP limits_sexp, SEXP shapes_sexp) {
  size_t count = (size_t)Rf_ncols(shapes_sexp);
  SEXP result = PROTECT(rcuda_new_named_list(5));
  double *occupancy = REAL(rcuda_add_column(result, 0, "occupancy", REALSXP, count));
  int *blocks = INTEGER(rcuda_add_column(result, 1, "blocksPerSM", INTSXP, count));
  int *limiter = INTEGER(rcuda_add_column(result, 2, "limiter", INTSXP, count));
  int *best_threads = INTEGER(rcuda_add_column(result, 3, "bestBlockDim", INTSXP, count));
  double *best_occupancy = REAL(rcuda_add_column(result, 4, "bestOccupancy", REALSXP, count));

  for (size_t i = 0; i < count; i++) {
    rcuda_sm_limits sm;
    memcpy(&sm, INTEGER(limits_sexp) + i * Rf_nrows(limits_sexp), sizeof sm);
    const int *shape = INTEGER(shapes_sexp) + i * Rf_nrows(shapes_sexp);
    rcuda_block_shape block = {shape[0], shape[1], shape[2], RCUDA_DEFAULT_CARVEOUT, shape[3]};
    rcuda_residency residency = rcuda_resident_blocks(&sm, &block);
    rcuda_block_shape best = rcuda_best_block(&sm, &block);
    occupancy[i] = rcuda_occupancy(&sm, &block);
    blocks[i] = residency.blocks;
    limiter[i] = (int)residency.limiter + 1;
    best_threads[i] = best.threads > 0 ? best.threads : NA_INTEGER;
    best_occupancy[i] = rcuda_occupancy(&sm, &best);
  }
  UNPROTECT(1);
  return result;
}
