/* Groups and sums over millions of rows, in one pass. */
#include "r/entries.h"
#include "r/vectors.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

typedef struct {
  bool is_double;
  const void *cells; /* otherwise ints */
} column;

typedef struct {
  column *columns;
  int n_columns;
} key_columns;

/* `first` is the group's first row, from 1, so 0 is an empty slot. */
typedef struct {
  uint32_t hash;
  int first;
} slot;

typedef struct {
  slot *slots;
  size_t mask;
} group_table;

/* Equal where match() finds two values equal. */
static inline uint64_t bits_at(const column *values, int row) {
  if (!values->is_double) return (uint32_t)((const int *)values->cells)[row];
  double value = ((const double *)values->cells)[row] + 0.0; /* which makes -0 into 0 */
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  /* What tells NA from NaN is in the low word. */
  return isnan(value) ? bits | UINT64_C(0xFFFFFFFF00000000) : bits;
}

/* Column by column, so that no multiplication waits for the one before it. */
static void hash_rows(const key_columns *rows, int size, uint32_t *hashes) {
  memset(hashes, 0, (size_t)size * sizeof *hashes);
  for (int i = 0; i < rows->n_columns; i++) {
    const column values = rows->columns[i];
    for (int row = 0; row < size; row++) {
      uint64_t bits = bits_at(&values, row);
      hashes[row] = (uint32_t)(((hashes[row] ^ bits ^ (bits >> 32)) * 0x9E3779B97F4A7C15U) >> 32);
    }
  }
}

static bool are_alike(const key_columns *rows, int row, int other) {
  for (int i = 0; i < rows->n_columns; i++) {
    if (bits_at(&rows->columns[i], row) != bits_at(&rows->columns[i], other)) return false;
  }
  return true;
}

/* The slot of the row's group, or the empty one that it would take. */
static slot *slot_for(const group_table *table, const key_columns *rows, int row, uint32_t hash) {
  for (size_t at = hash;; at++) {
    slot *found = &table->slots[at & table->mask];
    if (found->first == 0 || (found->hash == hash && are_alike(rows, row, found->first - 1))) {
      return found;
    }
  }
}

static group_table new_table(size_t size) {
  return (group_table){(slot *)S_alloc((long)size, sizeof(slot)), size - 1};
}

static group_table grown(const group_table *table, const key_columns *rows) {
  group_table larger = new_table(8 * (table->mask + 1));
  for (size_t at = 0; at <= table->mask; at++) {
    slot old = table->slots[at];
    if (old.first > 0) *slot_for(&larger, rows, old.first - 1, old.hash) = old;
  }
  return larger;
}

/* The columns are one or more, equally long, and double, integer or logical. */
SEXP rcuda_c_group_numbers(SEXP columns_sexp) {
  int n_columns = Rf_length(columns_sexp), size = Rf_length(VECTOR_ELT(columns_sexp, 0));
  key_columns rows = {(column *)R_alloc((size_t)n_columns, sizeof(column)), n_columns};
  for (int i = 0; i < n_columns; i++) {
    SEXP values = VECTOR_ELT(columns_sexp, i);
    rows.columns[i] =
        TYPEOF(values) == REALSXP ? (column){true, REAL(values)} : (column){false, INTEGER(values)};
  }
  SEXP groups_sexp = PROTECT(rcuda_new_long_vector(INTSXP, (size_t)size));
  int *groups = INTEGER(groups_sexp), n_groups = 0;
  group_table table = new_table(64);
  hash_rows(&rows, size, (uint32_t *)groups); /* each gives way to its row's group */
  for (int row = 0; row < size; row++) {
    uint32_t hash = (uint32_t)groups[row];
    slot *found = slot_for(&table, &rows, row, hash);
    if (found->first > 0) {
      groups[row] = groups[found->first - 1];
      continue;
    }
    *found = (slot){hash, row + 1};
    groups[row] = ++n_groups;
    if ((size_t)n_groups > table.mask / 2) table = grown(&table, &rows);
  }
  UNPROTECT(1);
  return groups_sexp;
}

/* The groups are numbered in order of appearance. */
SEXP rcuda_c_first_of_groups(SEXP groups_sexp) {
  const int *groups = INTEGER(groups_sexp);
  int size = Rf_length(groups_sexp), n_groups = 0, count = 0;
  for (int row = 0; row < size; row++)
    n_groups = groups[row] > n_groups ? groups[row] : n_groups;
  SEXP firsts_sexp = Rf_allocVector(INTSXP, n_groups);
  for (int row = 0; count < n_groups; row++) {
    while (count < groups[row])
      INTEGER(firsts_sexp)[count++] = row + 1;
  }
  return firsts_sexp;
}

/* Doubles and their integer groups, of which the shorter counts. */
SEXP rcuda_c_sum_by(SEXP values_sexp, SEXP groups_sexp, SEXP n_groups_sexp) {
  int n_groups = Rf_asInteger(n_groups_sexp);
  const double *values = REAL(values_sexp);
  const int *groups = INTEGER(groups_sexp);
  R_xlen_t size = XLENGTH(XLENGTH(values_sexp) < XLENGTH(groups_sexp) ? values_sexp : groups_sexp);
  SEXP sums_sexp = Rf_allocVector(REALSXP, n_groups);
  double *sums = REAL(sums_sexp);
  for (int i = 0; i < n_groups; i++)
    sums[i] = 0;
  for (R_xlen_t i = 0; i < size; i++) {
    if (groups[i] >= 1 && groups[i] <= n_groups && !isnan(values[i])) {
      sums[groups[i] - 1] += values[i];
    }
  }
  return sums_sexp;
}
