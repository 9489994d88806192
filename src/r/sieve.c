/* A quick look through bytes that may be no log at all. */
#include "log/sieve.h"
#include "r/entries.h"

typedef struct {
  uint64_t words;
  char *text;
  size_t size;
} kept_lines;

/* For each set of words, the bytes of the lines that have all its words. */
SEXP rcuda_c_lines_with_words(SEXP bytes_sexp, SEXP sets_sexp) {
  rcuda_span rest = rcuda_raw_span(bytes_sexp);
  size_t capacity = rest.size + 1, n_sets = (size_t)XLENGTH(sets_sexp);
  rcuda_sieve *sieve = (rcuda_sieve *)S_alloc(1, sizeof *sieve);
  kept_lines *kept = (kept_lines *)S_alloc((long)n_sets, sizeof *kept);
  for (size_t i = 0; i < n_sets; i++)
    kept[i].words = rcuda_sieve_add(sieve, rcuda_span_of(CHAR(STRING_ELT(sets_sexp, (R_xlen_t)i))));

  rcuda_span line;
  for (uint64_t found; (found = rcuda_sieve_next(sieve, &rest, &line));) {
    for (kept_lines *set = kept; set < kept + n_sets; set++) {
      if (set->words & ~found) continue;
      if (!set->text) set->text = R_alloc(capacity, 1);
      memcpy(set->text + set->size, line.text, line.size);
      set->size += line.size;
      set->text[set->size++] = '\n';
    }
  }
  SEXP result = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)n_sets));
  for (size_t i = 0; i < n_sets; i++) {
    SET_VECTOR_ELT(result, (R_xlen_t)i, Rf_allocVector(RAWSXP, (R_xlen_t)kept[i].size));
    if (kept[i].text) memcpy(RAW(VECTOR_ELT(result, (R_xlen_t)i)), kept[i].text, kept[i].size);
  }
  UNPROTECT(1);
  return result;
}

SEXP rcuda_c_count_lines(SEXP bytes_sexp) {
  rcuda_span bytes = rcuda_raw_span(bytes_sexp);
  int count = 0;
  for (size_t i = 0; i < bytes.size; i++) {
    count += bytes.text[i] == '\n' ||
             (bytes.text[i] == '\r' && i + 1 < bytes.size && bytes.text[i + 1] != '\n');
  }
  return Rf_ScalarInteger(count);
}
