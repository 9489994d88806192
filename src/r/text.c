/* Lines, fields and JSON elements, for the formats that R code reads. */
#include "log/fields.h"
#include "log/lines.h"
#include "r/entries.h"
#include "json/elements.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static SEXP new_zeroed(size_t size, R_CFinalizer_t finalize) {
  SEXP owner = PROTECT(rcuda_new_owner(finalize));
  R_SetExternalPtrAddr(owner, calloc(1, size));
  rcuda_error err;
  if (!R_ExternalPtrAddr(owner)) rcuda_stop_on_error(rcuda_fail_memory(&err), &err);
  UNPROTECT(1);
  return owner;
}

/* list(text, line), which grows as pieces of text are added. The caller protects `list`. */
typedef struct {
  SEXP list;
  R_xlen_t size;
} pieces;

static SEXP new_pieces_list(size_t n_elements) {
  SEXP list = PROTECT(rcuda_new_named_list(n_elements));
  rcuda_set_element(list, 0, "text", Rf_allocVector(STRSXP, 0));
  rcuda_set_element(list, 1, "line", Rf_allocVector(REALSXP, 0));
  UNPROTECT(1);
  return list;
}

static void resize_pieces(pieces *found, R_xlen_t size) {
  for (int i = 0; i < 2; i++)
    SET_VECTOR_ELT(found->list, i, Rf_xlengthgets(VECTOR_ELT(found->list, i), size));
}

static SEXP chars_or_na(rcuda_span text) {
  return text.size == 0 || memchr(text.text, '\0', text.size) ? NA_STRING : rcuda_span_chars(text);
}

static void add_piece(pieces *found, rcuda_span text, size_t line) {
  if (found->size == XLENGTH(VECTOR_ELT(found->list, 0)))
    resize_pieces(found, 2 * found->size + 64);
  SET_STRING_ELT(VECTOR_ELT(found->list, 0), found->size, chars_or_na(text));
  REAL(VECTOR_ELT(found->list, 1))[found->size++] = (double)line;
}

static void finalize_lines(SEXP lines_xptr) {
  free(R_ExternalPtrAddr(lines_xptr));
  R_ClearExternalPtr(lines_xptr);
}

SEXP rcuda_c_lines_new(void) {
  return new_zeroed(sizeof(rcuda_lines), finalize_lines);
}

/* The chunk's lines that are not blank. One that is too long or holds a NUL is NA. */
SEXP rcuda_c_lines_feed(SEXP lines_xptr, SEXP bytes_sexp) {
  rcuda_lines *lines = R_ExternalPtrAddr(lines_xptr);
  pieces found = {PROTECT(new_pieces_list(3)), 0};
  bool is_unended = false;
  rcuda_lines_feed(lines, rcuda_raw_span(bytes_sexp));
  for (rcuda_line line; rcuda_next_line(lines, &line); rcuda_skip_empty_lines(lines)) {
    rcuda_span text = rcuda_span_without_bom(line.text);
    if (!line.is_too_long && rcuda_span_trim(text).size == 0) continue;
    add_piece(&found, text, line.number);
    is_unended = line.is_unended;
  }
  rcuda_error err;
  rcuda_stop_on_error(rcuda_lines_check(lines, &err), &err);
  resize_pieces(&found, found.size);
  rcuda_set_element(found.list, 2, "is_unended", Rf_ScalarLogical(is_unended));
  UNPROTECT(1);
  return found.list;
}

static int count_quotes(const char *text) {
  int count = 0;
  for (; (text = strchr(text, '"')); text++)
    count++;
  return count;
}

/* list(cells, fields, filled, quotes): the first columns, with "" where a line has no such field;
 * each line's number of fields; the position of its last that is not empty; its number of quotes.
 */
SEXP rcuda_c_split_fields(SEXP lines_sexp, SEXP separator_sexp, SEXP n_columns_sexp) {
  R_xlen_t n_lines = XLENGTH(lines_sexp);
  int n_columns = Rf_asInteger(n_columns_sexp);
  char separator = CHAR(STRING_ELT(separator_sexp, 0))[0];
  SEXP result = PROTECT(rcuda_new_named_list(4));
  rcuda_set_element(result, 0, "cells", Rf_allocVector(VECSXP, n_columns));
  rcuda_set_element(result, 1, "fields", Rf_allocVector(INTSXP, n_lines));
  rcuda_set_element(result, 2, "filled", Rf_allocVector(INTSXP, n_lines));
  rcuda_set_element(result, 3, "quotes", Rf_allocVector(INTSXP, n_lines));
  SEXP cells = VECTOR_ELT(result, 0);
  for (int i = 0; i < n_columns; i++)
    SET_VECTOR_ELT(cells, i, Rf_allocVector(STRSXP, n_lines));

  for (R_xlen_t row = 0; row < n_lines; row++) {
    const char *line = CHAR(STRING_ELT(lines_sexp, row));
    rcuda_fields fields = rcuda_fields_of(rcuda_span_of(line), separator);
    int n_fields = 0;
    int filled = 0;
    for (rcuda_span field; rcuda_next_field(&fields, &field); n_fields++) {
      if (field.size == 0) continue;
      filled = n_fields + 1;
      if (n_fields >= n_columns) continue;
      SET_STRING_ELT(VECTOR_ELT(cells, n_fields), row, rcuda_span_chars(field));
    }
    INTEGER(VECTOR_ELT(result, 1))[row] = n_fields;
    INTEGER(VECTOR_ELT(result, 2))[row] = filled;
    INTEGER(VECTOR_ELT(result, 3))[row] = count_quotes(line);
  }
  UNPROTECT(1);
  return result;
}

static void finalize_json(SEXP scanner_xptr) {
  rcuda_json_scanner *scanner = R_ExternalPtrAddr(scanner_xptr);
  if (scanner) rcuda_json_clear(scanner);
  free(scanner);
  R_ClearExternalPtr(scanner_xptr);
}

SEXP rcuda_c_json_new(void) {
  return new_zeroed(sizeof(rcuda_json_scanner), finalize_json);
}

static bool has_category(rcuda_span event, SEXP categories_sexp) {
  static const char key[] = "\"cat\":";
  const char *at = memmem(event.text, event.size, key, strlen(key));
  if (!at) return false;
  rcuda_span rest = rcuda_span_from(event, (size_t)(at - event.text) + strlen(key));
  if (rcuda_span_trim(rcuda_span_take(&rest, '"')).size > 0) return false;
  rcuda_span category = rcuda_span_take(&rest, '"');
  for (R_xlen_t i = 0; i < XLENGTH(categories_sexp); i++) {
    if (rcuda_span_equals(category, CHAR(STRING_ELT(categories_sexp, i)))) return true;
  }
  return false;
}

/* The elements that end in the chunk, but for `n_unwanted` of the given categories, and the lines
 * so far. At the document's end, also its `outline` and the number of bytes `left` in the chunk. */
SEXP rcuda_c_json_feed(SEXP scanner_xptr, SEXP bytes_sexp, SEXP unwanted_sexp) {
  int n_unwanted = 0;
  rcuda_json_scanner *scanner = R_ExternalPtrAddr(scanner_xptr);
  pieces found = {PROTECT(new_pieces_list(6)), 0};
  rcuda_span bytes = rcuda_raw_span(bytes_sexp);
  rcuda_error err;
  while (bytes.size > 0 && !scanner->has_ended) {
    rcuda_stop_on_error(rcuda_json_scan(scanner, &bytes, &err), &err);
    if (!scanner->has_element) continue;
    rcuda_span element = {scanner->element.text, scanner->element.size};
    if (has_category(element, unwanted_sexp)) {
      n_unwanted++;
    } else {
      add_piece(&found, element, scanner->element_line);
    }
  }
  resize_pieces(&found, found.size);
  rcuda_span outline = {scanner->outline.text, scanner->outline.size};
  rcuda_set_element(found.list, 2, "n_lines", Rf_ScalarReal((double)scanner->line));
  rcuda_set_element(found.list, 3, "left", Rf_ScalarReal((double)bytes.size));
  rcuda_set_element(found.list, 4, "outline",
                    scanner->has_ended ? Rf_ScalarString(chars_or_na(outline)) : R_NilValue);
  rcuda_set_element(found.list, 5, "n_unwanted", Rf_ScalarInteger(n_unwanted));
  UNPROTECT(1);
  return found.list;
}

SEXP rcuda_c_digest(SEXP text_sexp) {
  uint64_t hash = RCUDA_HASH_SEED;
  for (R_xlen_t i = 0; i < XLENGTH(text_sexp); i++) {
    const char *text = CHAR(STRING_ELT(text_sexp, i));
    hash = rcuda_hash(hash, text, strlen(text) + 1);
  }
  char digest[24];
  snprintf(digest, sizeof digest, "%016" PRIx64, hash);
  return Rf_mkString(digest);
}
