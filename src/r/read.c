#include "log/log.h"
#include "log/number.h"
#include "r/entries.h"
#include "r/vectors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void finalize_parser(SEXP parser_xptr) {
  rcuda_parser_free(R_ExternalPtrAddr(parser_xptr));
  R_ClearExternalPtr(parser_xptr);
}

/* `window_sexp` is NULL, or c(from, to, rows of margin). `tables_sexp` is c(by time, by
 * correlation). */
SEXP rcuda_c_parser_new(SEXP window_sexp, SEXP tables_sexp) {
  SEXP parser_xptr = PROTECT(rcuda_new_owner(finalize_parser));
  R_SetExternalPtrProtected(parser_xptr, tables_sexp);
  const double *given = Rf_isNull(window_sexp) ? NULL : REAL(window_sexp);
  rcuda_window window = {0};
  if (given) {
    const SEXP *tables = STRING_PTR_RO(tables_sexp);
    window = (rcuda_window){given[0], given[1], (size_t)given[2], CHAR(tables[0]), CHAR(tables[1])};
  }
  rcuda_parser *parser;
  rcuda_error err;
  rcuda_stop_on_error(rcuda_parser_new(&parser, given ? &window : NULL, &err), &err);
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

static rcuda_status fail_to_read(rcuda_error *err) {
  return rcuda_fail(err, RCUDA_IO, "The system reports: %s.\nCheck that the file is still there.",
                    strerror(errno));
}

/* Feeds a plain file's next 16 MiB from `offset`, and returns the offset after it. One small
 * buffer stays in the cache, and leaves R no garbage. */
SEXP rcuda_c_parser_feed_file(SEXP parser_xptr, SEXP path_sexp, SEXP offset_sexp) {
  enum { BUFFER_BYTES = 1 << 17, BUFFERS_BETWEEN_INTERRUPTS = 128 };
  char *buffer = R_alloc(BUFFER_BYTES, 1);
  off_t offset = (off_t)Rf_asReal(offset_sexp);
  rcuda_error err;
  int file = open(rcuda_as_path(path_sexp), O_RDONLY | O_CLOEXEC);
  rcuda_status status = file < 0 ? fail_to_read(&err) : RCUDA_OK;
  for (int i = 0; i < BUFFERS_BETWEEN_INTERRUPTS && status == RCUDA_OK; i++) {
    ssize_t size = TEMP_FAILURE_RETRY(pread(file, buffer, BUFFER_BYTES, offset));
    if (size < 0) status = fail_to_read(&err);
    if (size <= 0) break;
    offset += size;
    status =
        rcuda_parser_feed(R_ExternalPtrAddr(parser_xptr), (rcuda_span){buffer, (size_t)size}, &err);
  }
  if (file >= 0) close(file);
  rcuda_stop_on_error(status, &err);
  return Rf_ScalarReal((double)offset);
}

/* A dictionary, with each byte that is not UTF-8 spelt out. */
static SEXP words_sexp(const rcuda_dictionary *dictionary) {
  SEXP words = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)dictionary->n_words));
  for (size_t i = 0; i < dictionary->n_words; i++) {
    SET_STRING_ELT(words, (R_xlen_t)i, Rf_mkCharCE(dictionary->words[i], CE_UTF8));
  }
  SEXP valid = rcuda_call_package("as_valid_utf8", words);
  UNPROTECT(1);
  return valid;
}

typedef struct {
  const rcuda_log *log;
  SEXP names, words;
} log_text;

static const char *valid_name(const log_text *text, const char *name) {
  int32_t code = rcuda_dictionary_find(&text->log->names, rcuda_span_of(name));
  return code < 0 ? name : CHAR(STRING_ELT(text->names, code));
}

/* `order` numbers the rows from 1, or is NULL to take them as they come. */
static SEXP column_sexp(const rcuda_vector *column, size_t n_rows, const int *order, SEXP words) {
  SEXP values = rcuda_new_long_vector(rcuda_sexp_type(column->type), n_rows);
  if (column->type == RCUDA_TEXT) {
    const int32_t *codes = column->values;
    const SEXP *strings = STRING_PTR_RO(words);
    for (size_t i = 0; i < n_rows; i++) {
      int32_t code = codes[order ? (size_t)order[i] - 1 : i];
      SET_STRING_ELT(values, (R_xlen_t)i, code == RCUDA_MISSING_CODE ? NA_STRING : strings[code]);
    }
  } else if (TYPEOF(values) == REALSXP) {
    double *numbers = REAL(values);
    for (size_t i = 0; i < n_rows; i++)
      numbers[i] = ((const double *)column->values)[order ? (size_t)order[i] - 1 : i];
  } else {
    int *numbers = INTEGER(values);
    for (size_t i = 0; i < n_rows; i++)
      numbers[i] = ((const int32_t *)column->values)[order ? (size_t)order[i] - 1 : i];
  }
  return values;
}

/* Frees each column once R has it, so that the table is never held twice. */
static SEXP take_table(rcuda_table *table, const int *order, const log_text *text) {
  SEXP columns = PROTECT(rcuda_new_named_list(table->n_columns));
  for (size_t i = 0; i < table->n_columns; i++) {
    rcuda_vector *column = &table->columns[i];
    rcuda_set_element(columns, i, valid_name(text, column->name),
                      column_sexp(column, table->n_rows, order, text->words));
    free(column->values);
    column->values = NULL;
  }
  UNPROTECT(1);
  return columns;
}

/* Sorting while R's columns are filled saves a copy of each. NULL leaves the rows as they are. */
static SEXP start_order(const rcuda_table *table, SEXP words) {
  const rcuda_vector *start = rcuda_table_column(table, "start");
  const rcuda_vector *id = rcuda_table_column(table, "id");
  if (!start || !id || start->type != RCUDA_DOUBLE || id->type != RCUDA_INTEGER ||
      rcuda_is_in_start_order(start->values, id->values, table->n_rows)) {
    return R_NilValue;
  }
  SEXP keys = PROTECT(rcuda_new_named_list(2));
  rcuda_set_element(keys, 0, "start", column_sexp(start, table->n_rows, NULL, words));
  rcuda_set_element(keys, 1, "id", column_sexp(id, table->n_rows, NULL, words));
  SEXP order = rcuda_call_package("start_order", keys);
  UNPROTECT(1);
  return order;
}

static SEXP digest_sexp(uint64_t hash) {
  char digest[RCUDA_NUMBER_BYTES] = "";
  rcuda_format_hex(digest, hash);
  return Rf_mkString(digest);
}

/* Names a run of another tool's log, as the parser's digest names the command-line profiler's. */
SEXP rcuda_c_digest(SEXP text_sexp) {
  uint64_t hash = RCUDA_HASH_SEED;
  for (R_xlen_t i = 0; i < XLENGTH(text_sexp); i++) {
    const char *text = CHAR(STRING_ELT(text_sexp, i));
    hash = rcuda_hash(hash, text, strlen(text) + 1);
  }
  return digest_sexp(hash);
}

static void take_run(SEXP result, rcuda_run *run, const log_text *text) {
  /* A saved data frame may hold several runs, which keep their order. */
  SEXP order =
      PROTECT(run->is_data_frame ? R_NilValue : start_order(&run->operations, text->words));
  rcuda_set_element(result, 0, "is_ours", Rf_ScalarLogical(run->is_ours));
  rcuda_set_element(result, 1, "is_data_frame", Rf_ScalarLogical(run->is_data_frame));
  rcuda_set_element(result, 2, "is_cut", Rf_ScalarLogical(run->is_cut));
  rcuda_set_element(result, 3, "digest", digest_sexp(run->digest));
  rcuda_set_element(result, 4, "header", take_table(&run->header, NULL, text));
  rcuda_set_element(result, 5, "operations",
                    take_table(&run->operations, Rf_isNull(order) ? NULL : INTEGER(order), text));
  rcuda_set_element(result, 6, "n_operations", Rf_ScalarReal((double)run->n_operations));
  rcuda_set_element(result, 7, "tables", rcuda_new_named_list(run->n_tables));
  for (size_t i = 0; i < run->n_tables; i++) {
    rcuda_set_element(VECTOR_ELT(result, 7), i, valid_name(text, run->tables[i].name),
                      take_table(&run->tables[i], NULL, text));
  }
  UNPROTECT(1);
}

static SEXP flaw_sexp(const rcuda_flaw *flaw) {
  SEXP result = PROTECT(rcuda_new_named_list(3));
  rcuda_set_element(result, 0, "count", Rf_ScalarReal((double)flaw->count));
  rcuda_set_element(result, 1, "line", Rf_ScalarReal((double)flaw->first_line));
  rcuda_set_element(result, 2, "detail", Rf_mkString(flaw->detail));
  UNPROTECT(1);
  return result;
}

SEXP rcuda_c_parser_finish(SEXP parser_xptr) {
  rcuda_log *log;
  rcuda_error err;
  rcuda_stop_on_error(rcuda_parser_finish(R_ExternalPtrAddr(parser_xptr), &log, &err), &err);

  log_text text = {.log = log, .names = PROTECT(words_sexp(&log->names))};
  text.words = PROTECT(words_sexp(&log->words));
  SEXP result = PROTECT(rcuda_new_named_list(4));
  SEXP runs = rcuda_add_column(result, 0, "runs", VECSXP, log->n_runs);
  for (R_xlen_t i = 0; i < XLENGTH(runs); i++)
    take_run(SET_VECTOR_ELT(runs, i, rcuda_new_named_list(8)), &log->runs[i], &text);
  rcuda_set_element(result, 1, "damaged", flaw_sexp(&log->damaged));
  rcuda_set_element(result, 2, "rounded", flaw_sexp(&log->rounded));
  rcuda_set_element(result, 3, "cut_line", Rf_ScalarReal((double)log->cut_line));
  UNPROTECT(3);
  return result;
}
