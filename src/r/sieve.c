/* A quick look through bytes that may be no log at all. */
#include "log/sieve.h"
#include "r/entries.h"

typedef struct {
  uint64_t words;
  char *text;
  size_t size;
} kept_lines;

static uint64_t add_words(rcuda_sieve *sieve, SEXP words) {
  uint64_t bits = 0;
  for (R_xlen_t i = 0; i < XLENGTH(words); i++) {
    uint64_t bit = rcuda_sieve_add(sieve, CHAR(STRING_ELT(words, i)));
    if (!bit) Rf_error("The sieve cannot take the word '%s'.", CHAR(STRING_ELT(words, i)));
    bits |= bit;
  }
  return bits;
}

/* For each of a list of character vectors, the bytes of the lines that have all its words. */
SEXP rcuda_c_lines_with_words(SEXP bytes_sexp, SEXP sets_sexp) {
  rcuda_span rest = rcuda_raw_span(bytes_sexp);
  size_t capacity = rest.size + 1, n_sets = (size_t)XLENGTH(sets_sexp);
  rcuda_sieve *sieve = (rcuda_sieve *)S_alloc(1, sizeof *sieve);
  kept_lines *kept = (kept_lines *)S_alloc((long)n_sets, sizeof *kept);
  for (size_t i = 0; i < n_sets; i++)
    kept[i].words = add_words(sieve, VECTOR_ELT(sets_sexp, (R_xlen_t)i));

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

/* list(n_lines, first_bytes, last_bytes, has_nul): how many lines end in the bytes, and how many
 * bytes come before the first break and after the last. A NUL is a break, but ends no line. */
SEXP rcuda_c_line_breaks(SEXP bytes_sexp) {
  rcuda_span bytes = rcuda_raw_span(bytes_sexp);
  size_t n_lines = 0, first = bytes.size, last_start = 0;
  for (size_t i = 0; i < bytes.size; i++) {
    char byte = bytes.text[i];
    if (byte != '\n' && byte != '\r' && byte != '\0') continue;
    n_lines += byte == '\n' || (byte == '\r' && i + 1 < bytes.size && bytes.text[i + 1] != '\n');
    if (i < first) first = i;
    last_start = i + 1;
  }
  SEXP result = PROTECT(rcuda_new_named_list(4));
  rcuda_set_element(result, 0, "n_lines", Rf_ScalarReal((double)n_lines));
  rcuda_set_element(result, 1, "first_bytes", Rf_ScalarReal((double)first));
  rcuda_set_element(result, 2, "last_bytes", Rf_ScalarReal((double)(bytes.size - last_start)));
  rcuda_set_element(result, 3, "has_nul", Rf_ScalarLogical(rcuda_span_has(bytes, '\0')));
  UNPROTECT(1);
  return result;
}
