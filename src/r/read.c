#include "log/log.h"
#include "r/entries.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void finalize_parser(SEXP parser_xptr) {
  rcuda_parser_free(R_ExternalPtrAddr(parser_xptr));
  R_ClearExternalPtr(parser_xptr);
}

SEXP rcuda_c_parser_new(void) {
  SEXP parser_xptr = PROTECT(rcuda_new_owner(finalize_parser));
  rcuda_parser *parser;
  rcuda_error err;
  rcuda_stop_on_error(rcuda_parser_new(&parser, &err), &err);
  R_SetExternalPtrAddr(parser_xptr, parser);
  UNPROTECT(1);
  return parser_xptr;
}

SEXP rcuda_c_parser_free(SEXP parser_xptr) {
  finalize_parser(parser_xptr);
  return R_NilValue;
}

SEXP rcuda_c_parser_feed(SEXP parser_xptr, SEXP bytes_sexp) {
  rcuda_error err;
  rcuda_span bytes = rcuda_raw_span(bytes_sexp);
  rcuda_stop_on_error(rcuda_parser_feed(R_ExternalPtrAddr(parser_xptr), bytes, &err), &err);
  return R_NilValue;
}

/* The log's dictionary, passed once through R's as_valid_utf8(). */
static SEXP words_sexp(const rcuda_dictionary *dictionary) {
  SEXP words = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)dictionary->n_words));
  for (size_t i = 0; i < dictionary->n_words; i++) {
    SET_STRING_ELT(words, (R_xlen_t)i, Rf_mkCharCE(dictionary->words[i], CE_UTF8));
  }
  SEXP valid = rcuda_call_package("as_valid_utf8", words);
  UNPROTECT(1);
  return valid;
}

static SEXP column_sexp(const rcuda_vector *column, size_t n_rows, SEXP words) {
  SEXP values = Rf_allocVector(rcuda_sexp_type(column->type), (R_xlen_t)n_rows);
  if (column->type == RCUDA_TEXT) {
    const int32_t *codes = column->values;
    for (size_t i = 0; i < n_rows; i++) {
      SEXP word = codes[i] == RCUDA_MISSING_CODE ? NA_STRING : STRING_ELT(words, codes[i]);
      SET_STRING_ELT(values, (R_xlen_t)i, word);
    }
  } else if (n_rows > 0) {
    void *data = TYPEOF(values) == REALSXP ? (void *)REAL(values) : (void *)INTEGER(values);
    memcpy(data, column->values, n_rows * rcuda_type_size(column->type));
  }
  return values;
}

static SEXP table_sexp(const rcuda_table *table, SEXP words) {
  SEXP columns = PROTECT(rcuda_new_named_list(table->n_columns));
  for (size_t i = 0; i < table->n_columns; i++) {
    const rcuda_vector *column = &table->columns[i];
    rcuda_set_element(columns, i, column->name, column_sexp(column, table->n_rows, words));
  }
  UNPROTECT(1);
  return columns;
}

static SEXP run_sexp(const rcuda_run *run, SEXP words) {
  SEXP tables = PROTECT(rcuda_new_named_list(run->n_tables));
  for (size_t i = 0; i < run->n_tables; i++) {
    rcuda_set_element(tables, i, run->tables[i].name, table_sexp(&run->tables[i], words));
  }
  char digest[24];
  snprintf(digest, sizeof digest, "%016" PRIx64, run->digest);

  SEXP result = PROTECT(rcuda_new_named_list(6));
  rcuda_set_element(result, 0, "is_ours", Rf_ScalarLogical(run->is_ours));
  rcuda_set_element(result, 1, "is_cut", Rf_ScalarLogical(run->is_cut));
  rcuda_set_element(result, 2, "digest", Rf_mkString(digest));
  rcuda_set_element(result, 3, "header", table_sexp(&run->header, words));
  rcuda_set_element(result, 4, "operations", table_sexp(&run->operations, words));
  rcuda_set_element(result, 5, "tables", tables);
  UNPROTECT(2);
  return result;
}

SEXP rcuda_c_parser_finish(SEXP parser_xptr) {
  rcuda_log *log;
  rcuda_error err;
  rcuda_stop_on_error(rcuda_parser_finish(R_ExternalPtrAddr(parser_xptr), &log, &err), &err);

  SEXP words = PROTECT(words_sexp(&log->dictionary));
  SEXP runs = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)log->n_runs));
  for (size_t i = 0; i < log->n_runs; i++)
    SET_VECTOR_ELT(runs, (R_xlen_t)i, run_sexp(&log->runs[i], words));

  SEXP result = PROTECT(rcuda_new_named_list(5));
  rcuda_set_element(result, 0, "runs", runs);
  rcuda_set_element(result, 1, "n_damaged", Rf_ScalarReal((double)log->n_damaged));
  rcuda_set_element(result, 2, "damaged_line", Rf_ScalarReal((double)log->first_damaged_line));
  rcuda_set_element(result, 3, "expected", Rf_mkString(log->first_damage));
  rcuda_set_element(result, 4, "cut_line", Rf_ScalarReal((double)log->cut_line));
  UNPROTECT(3);
  return result;
}
