/* Picks, from millions of spans of time, the few that make the same picture. */
#include "r/entries.h"
#include "r/glue.h"

#include <math.h>
#include <stdint.h>

enum { SLOT_BITS = 18 };

/* Where a span lies, if not within one of the pixels, which count from 0. */
enum { BEFORE = -1, AFTER = -2, ON_A_PROBE = -3 };

typedef struct {
  double pixels_per_us, n_pixels, probes_per_pixel;
} raster_size;

/* The span that stands for all those with one hash. `row` counts from 1, so 0 is none. */
typedef struct {
  uint64_t hash;
  int row;
} slot;

/* `start` is since the raster's left edge. A probe is in the middle of each equal slice of a pixel.
 * A span that reaches in from before the edge is kept as if it were on one. */
static int position_of(double start, double duration, const raster_size *raster) {
  double left = start * raster->pixels_per_us;
  double right = duration > 0 ? left + duration * raster->pixels_per_us : left;
  if (right < 0) return BEFORE;
  if (!(left <= raster->n_pixels)) return AFTER; /* or NaN */
  if (left < 0 || right > left + 1) return ON_A_PROBE;
  double first = left * raster->probes_per_pixel + 0.5,
         last = right * raster->probes_per_pixel + 0.5;
  return (int)last > (int)first ? ON_A_PROBE : (int)left;
}

static uint64_t mixed(uint64_t hash, int value) {
  hash = (hash ^ (uint32_t)value) * 0x9E3779B97F4A7C15U;
  return hash ^ (hash >> 29);
}

static uint64_t hash_of(int position, const int **keys, int n_keys, int i) {
  uint64_t hash = mixed(0, position);
  for (int k = 0; k < n_keys; k++)
    hash = mixed(hash, keys[k][i]);
  return hash;
}

static SEXP kept_rows(const char *is_kept, int size) {
  int n_kept = 0;
  for (int i = 0; i < size; i++)
    n_kept += is_kept[i];
  SEXP rows_sexp = Rf_allocVector(INTSXP, n_kept);
  int *rows = INTEGER(rows_sexp);
  for (int i = 0; i < size; i++) {
    if (is_kept[i]) *rows++ = i + 1;
  }
  return rows_sexp;
}

/* `keys` is a list of integer columns, of which the first is the run. `from` has each run's time at
 * the left edge, and `raster` the fields of a raster_size.
 *
 * Returns the rows that cover a probe. Of the rest it returns, for each key, the last to start in
 * each pixel and the nearest on either side. Two keys that share a slot only make it return more.
 */
SEXP rcuda_c_visible_rows(SEXP start_sexp, SEXP duration_sexp, SEXP keys_sexp, SEXP from_sexp,
                          SEXP raster_sexp) {
  int size = Rf_length(start_sexp), n_keys = Rf_length(keys_sexp), n_runs = Rf_length(from_sexp);
  const double *start = REAL(start_sexp), *duration = REAL(duration_sexp), *from = REAL(from_sexp);
  raster_size raster = {REAL(raster_sexp)[0], REAL(raster_sexp)[1], REAL(raster_sexp)[2]};
  const int *runs = INTEGER(VECTOR_ELT(keys_sexp, 0));
  const int **keys = (const int **)R_alloc((size_t)n_keys, sizeof *keys);
  for (int k = 0; k < n_keys; k++)
    keys[k] = INTEGER(VECTOR_ELT(keys_sexp, k));
  slot *slots = (slot *)S_alloc(1L << SLOT_BITS, sizeof *slots);
  char *is_kept = S_alloc(size + 1L, 1);

  for (int i = 0; i < size; i++) {
    if (runs[i] < 1 || runs[i] > n_runs || !isfinite(start[i])) continue;
    int position = position_of(start[i] - from[runs[i] - 1], duration[i], &raster);
    is_kept[i] = 1;
    if (position == ON_A_PROBE) continue;
    uint64_t hash = hash_of(position, keys, n_keys, i);
    slot *own = &slots[hash >> (64 - SLOT_BITS)];
    bool has_rival = own->row > 0 && own->hash == hash;
    if (has_rival && (start[i] < start[own->row - 1]) != (position == AFTER)) {
      is_kept[i] = 0;
      continue;
    }
    if (has_rival) is_kept[own->row - 1] = 0;
    *own = (slot){hash, i + 1};
  }
  return kept_rows(is_kept, size);
}
