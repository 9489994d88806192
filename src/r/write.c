#include "r/entries.h"

static void finalize_writer(SEXP writer_xptr) {
  rcuda_writer_free(R_ExternalPtrAddr(writer_xptr));
  R_ClearExternalPtr(writer_xptr);
}

SEXP rcuda_c_writer_open(SEXP path_sexp, SEXP format_sexp) {
  SEXP writer_xptr = PROTECT(rcuda_new_owner(finalize_writer));
  rcuda_writer *writer;
  rcuda_error err;
  const char *path = rcuda_as_path(path_sexp);
  rcuda_format format = (rcuda_format)Rf_asInteger(format_sexp);
  rcuda_stop_on_error(rcuda_writer_open_by(&writer, path, format, NULL, &err), &err);
  R_SetExternalPtrAddr(writer_xptr, writer);
  UNPROTECT(1);
  return writer_xptr;
}

SEXP rcuda_c_writer_free(SEXP writer_xptr) {
  finalize_writer(writer_xptr);
  return R_NilValue;
}

SEXP rcuda_c_writer_begin_run(SEXP writer_xptr) {
  rcuda_writer_begin_run(R_ExternalPtrAddr(writer_xptr));
  return R_NilValue;
}

static const char *utf8_element(SEXP strings, R_xlen_t index) {
  return Rf_translateCharUTF8(STRING_ELT(strings, index));
}

/* `types_sexp` holds type names, by column name. The result lasts until the .Call returns. */
static rcuda_schema as_schema(SEXP name_sexp, SEXP types_sexp) {
  SEXP names = PROTECT(Rf_getAttrib(types_sexp, R_NamesSymbol));
  size_t n_columns = (size_t)XLENGTH(types_sexp);
  rcuda_column *columns = (rcuda_column *)R_alloc(n_columns, sizeof *columns);
  for (R_xlen_t i = 0; i < XLENGTH(types_sexp); i++) {
    columns[i].name = utf8_element(names, i);
    columns[i].type = rcuda_type_named(rcuda_span_of(utf8_element(types_sexp, i)));
  }
  UNPROTECT(1);
  return (rcuda_schema){Rf_isNull(name_sexp) ? NULL : utf8_element(name_sexp, 0), columns,
                        n_columns};
}

SEXP rcuda_c_writer_declare(SEXP writer_xptr, SEXP name_sexp, SEXP types_sexp) {
  rcuda_schema schema = as_schema(name_sexp, types_sexp);
  rcuda_writer_declare(R_ExternalPtrAddr(writer_xptr), &schema);
  return R_NilValue;
}

static rcuda_cell as_cell(SEXP column, R_xlen_t row) {
  rcuda_cell missing = {0};
  if (TYPEOF(column) == STRSXP) {
    return STRING_ELT(column, row) == NA_STRING ? missing
                                                : rcuda_text_cell(utf8_element(column, row));
  }
  if (TYPEOF(column) == REALSXP) {
    return ISNA(REAL_ELT(column, row)) ? missing : rcuda_number_cell(REAL_ELT(column, row));
  }
  int value = TYPEOF(column) == LGLSXP ? LOGICAL_ELT(column, row) : INTEGER_ELT(column, row);
  return value == NA_INTEGER ? missing : rcuda_number_cell(value);
}

SEXP rcuda_c_writer_rows(SEXP writer_xptr, SEXP name_sexp, SEXP types_sexp, SEXP columns_sexp) {
  enum { ROWS_BETWEEN_INTERRUPTS = 1 << 16 };
  rcuda_writer *writer = R_ExternalPtrAddr(writer_xptr);
  rcuda_schema schema = as_schema(name_sexp, types_sexp);
  rcuda_cell *cells = (rcuda_cell *)R_alloc(schema.n_columns, sizeof *cells);
  R_xlen_t n_rows = schema.n_columns > 0 ? XLENGTH(VECTOR_ELT(columns_sexp, 0)) : 0;
  for (R_xlen_t row = 0; row < n_rows; row++) {
    if (row % ROWS_BETWEEN_INTERRUPTS == 0) R_CheckUserInterrupt();
    for (size_t i = 0; i < schema.n_columns; i++) {
      cells[i] = as_cell(VECTOR_ELT(columns_sexp, (R_xlen_t)i), row);
    }
    rcuda_writer_row(writer, &schema, cells);
  }
  rcuda_error err;
  rcuda_stop_on_error(rcuda_writer_flush(writer, &err), &err);
  return R_NilValue;
}
