/* The rules of log/spreadsheet.h, for the tables that R code reads. */
#include "log/spreadsheet.h"
#include "r/entries.h"
#include "r/vectors.h"

/* A unit is letters, '%', '/' and the bytes of either sign for micro. */
static bool is_in_unit(char byte) {
  byte = rcuda_ascii_lower(byte);
  return (byte >= 'a' && byte <= 'z') || strchr("%/\u00B5\u03BC", byte);
}

/* Each cell's value if the decimal mark is a `point` and if it is a `comma`. Also its `clue`, which
 * is NA for what is no number, its `unit`, whether it `is_rounded`, and a spreadsheet's `damage`.
 */
SEXP rcuda_c_read_numbers(SEXP cells_sexp, SEXP longest_group_sexp) {
  size_t size = (size_t)XLENGTH(cells_sexp), longest = (size_t)Rf_asInteger(longest_group_sexp);
  SEXP result = PROTECT(rcuda_new_named_list(6));
  double *point = REAL(rcuda_add_column(result, 0, "point", REALSXP, size));
  double *comma = REAL(rcuda_add_column(result, 1, "comma", REALSXP, size));
  int *clue = INTEGER(rcuda_add_column(result, 2, "clue", INTSXP, size));
  int *is_rounded = LOGICAL(rcuda_add_column(result, 3, "is_rounded", LGLSXP, size));
  SEXP unit = rcuda_add_column(result, 4, "unit", STRSXP, size);
  SEXP damage = rcuda_add_column(result, 5, "damage", STRSXP, size);
  for (R_xlen_t i = 0; i < XLENGTH(cells_sexp); i++) {
    rcuda_span cell = rcuda_span_of(CHAR(STRING_ELT(cells_sexp, i))), digits = cell;
    while (digits.size > 0 && is_in_unit(digits.text[digits.size - 1]))
      digits.size--;
    rcuda_span suffix = rcuda_span_from(cell, digits.size);
    digits = rcuda_span_trim(digits);
    bool has_point = rcuda_parse_local_number(digits, '.', longest, &point[i]);
    bool has_comma = rcuda_parse_local_number(digits, ',', longest, &comma[i]);
    if (!has_point) point[i] = NA_REAL;
    if (!has_comma) comma[i] = NA_REAL;
    bool is_number = has_point || has_comma;
    clue[i] = is_number ? (int)rcuda_clue_in(digits, has_point, has_comma) + 1 : NA_INTEGER;
    is_rounded[i] = is_number && rcuda_is_rounded_cell(cell);
    if (is_number && suffix.size > 0) SET_STRING_ELT(unit, i, rcuda_span_chars(suffix));
    if (!is_number || suffix.size > 0)
      SET_STRING_ELT(damage, i, Rf_mkChar(rcuda_spreadsheet_damage(cell)));
  }
  UNPROTECT(1);
  return result;
}

SEXP rcuda_c_settle_mark(SEXP counts_sexp, SEXP style_sexp, SEXP separator_sexp, SEXP doubt_sexp) {
  size_t clues[RCUDA_N_CLUES];
  for (int i = 0; i < RCUDA_N_CLUES; i++)
    clues[i] = (size_t)INTEGER_ELT(counts_sexp, i);
  char mark[2] = "";
  rcuda_error err;
  rcuda_status status = rcuda_settle_mark(clues, (rcuda_style)(Rf_asInteger(style_sexp) - 1),
                                          CHAR(Rf_asChar(separator_sexp))[0],
                                          CHAR(Rf_asChar(doubt_sexp)), mark, &err);
  rcuda_stop_on_error(status, &err);
  return Rf_mkString(mark);
}
