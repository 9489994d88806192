#include "r/glue.h"

#include <stdlib.h>

SEXP rcuda_describe_error(rcuda_status status, const rcuda_error *err) {
  if (status == RCUDA_OK) return R_NilValue;
  SEXP description = PROTECT(rcuda_new_named_list(5));
  rcuda_set_element(description, 0, "kind", Rf_mkString(rcuda_status_kind(status)));
  rcuda_set_element(description, 1, "message", Rf_mkString(err->message));
  rcuda_set_element(description, 2, "line", Rf_ScalarReal(err->line ? (double)err->line : NA_REAL));
  rcuda_set_element(description, 3, "code", Rf_ScalarInteger(err->code));
  rcuda_set_element(description, 4, "name", rcuda_string_or_null(err->code_name));
  UNPROTECT(1);
  return description;
}

SEXP rcuda_call_package(const char *function, SEXP argument) {
  SEXP call = PROTECT(Rf_lang2(Rf_install(function), argument));
  SEXP package = PROTECT(Rf_mkString("RCUDA"));
  SEXP result = Rf_eval(call, PROTECT(R_FindNamespace(package)));
  UNPROTECT(3);
  return result;
}

void rcuda_stop_on_error(rcuda_status status, const rcuda_error *err) {
  if (status == RCUDA_OK) return;
  bool is_from_cuda = status == RCUDA_DRIVER || status == RCUDA_BUSY;
  rcuda_call_package(is_from_cuda ? "stop_from_cuda" : "stop_from_core",
                     PROTECT(rcuda_describe_error(status, err)));
  UNPROTECT(1);
}

SEXP rcuda_new_owner(R_CFinalizer_t finalize) {
  SEXP owner = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
  R_RegisterCFinalizer(owner, finalize);
  UNPROTECT(1);
  return owner;
}

void rcuda_free_owned(SEXP owner_xptr) {
  free(R_ExternalPtrAddr(owner_xptr));
  R_ClearExternalPtr(owner_xptr);
}

const char *rcuda_as_path(SEXP path_sexp) {
  return Rf_translateChar(STRING_ELT(path_sexp, 0));
}

rcuda_span rcuda_raw_span(SEXP raw_sexp) {
  size_t size = (size_t)XLENGTH(raw_sexp);
  return (rcuda_span){size > 0 ? (const char *)RAW(raw_sexp) : "", size};
}

SEXP rcuda_span_chars(rcuda_span span) {
  return Rf_mkCharLenCE(span.text, (int)span.size, CE_UTF8);
}

SEXP rcuda_string_or_null(const char *text) {
  return text ? Rf_mkString(text) : R_NilValue;
}

SEXPTYPE rcuda_sexp_type(rcuda_type type) {
  static const SEXPTYPE types[] = {
      [RCUDA_TEXT] = STRSXP,    [RCUDA_DOUBLE] = REALSXP, [RCUDA_INTEGER] = INTSXP,
      [RCUDA_LOGICAL] = LGLSXP, [RCUDA_HEX] = REALSXP,
  };
  return types[type];
}

SEXP rcuda_new_named_list(size_t size) {
  SEXP list = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)size));
  Rf_setAttrib(list, R_NamesSymbol, PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)size)));
  UNPROTECT(2);
  return list;
}

void rcuda_set_element(SEXP list, size_t index, const char *name, SEXP value) {
  SET_VECTOR_ELT(list, (R_xlen_t)index, value);
  SEXP chars = PROTECT(Rf_mkCharCE(name, CE_UTF8));
  SET_STRING_ELT(Rf_getAttrib(list, R_NamesSymbol), (R_xlen_t)index, chars);
  UNPROTECT(1);
}
