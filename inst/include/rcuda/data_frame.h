/* Timers' rows as an R data frame. C and C++; include Rinternals.h first. */
#ifndef RCUDA_TIMER_DATA_FRAME_H
#define RCUDA_TIMER_DATA_FRAME_H

#include "summary.h"

static inline SEXP rcuda_timer_data_frame(const rcuda_timer_row *rows, int n_rows) {
#define RCUDA_NAME(number) #number,
  const char *names[] = {"name", RCUDA_TIMER_NUMBERS(RCUDA_NAME) ""};
#undef RCUDA_NAME
  SEXP table = PROTECT(Rf_mkNamed(VECSXP, names));
  for (int column = 0; column < LENGTH(table); column++)
    SET_VECTOR_ELT(table, column, Rf_allocVector(column == 0 ? STRSXP : REALSXP, n_rows));
  SEXP row_names = PROTECT(Rf_allocVector(INTSXP, n_rows));
  for (int row = 0; row < n_rows; row++) {
    int column = 0;
    SET_STRING_ELT(VECTOR_ELT(table, 0), row, Rf_mkCharCE(rows[row].name, CE_UTF8));
#define RCUDA_SET(number) REAL(VECTOR_ELT(table, ++column))[row] = rows[row].number;
    RCUDA_TIMER_NUMBERS(RCUDA_SET)
#undef RCUDA_SET
    INTEGER(row_names)[row] = row + 1;
  }
  Rf_setAttrib(table, R_RowNamesSymbol, row_names);
  Rf_setAttrib(table, R_ClassSymbol, PROTECT(Rf_mkString("data.frame")));
  UNPROTECT(3);
  return table;
}

#endif
