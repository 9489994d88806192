#include "base/demangle.h"
#include "ptx/syntax.h"
#include "ptx/twin.h"
#include "r/entries.h"

/* NA for a name that is not a mangled function's. */
SEXP rcuda_c_demangle(SEXP names_sexp) {
  SEXP owner_xptr = PROTECT(rcuda_new_owner(rcuda_free_owned));
  SEXP result = PROTECT(Rf_allocVector(STRSXP, XLENGTH(names_sexp)));
  for (R_xlen_t i = 0; i < XLENGTH(names_sexp); i++) {
    char *readable = rcuda_demangle(CHAR(STRING_ELT(names_sexp, i)));
    R_SetExternalPtrAddr(owner_xptr, readable);
    SET_STRING_ELT(result, i, readable ? Rf_mkCharCE(readable, CE_UTF8) : NA_STRING);
    rcuda_free_owned(owner_xptr);
  }
  UNPROTECT(2);
  return result;
}

static SEXP parameters_sexp(rcuda_ptx_kernel kernel) {
  rcuda_ptx_parameter parameter;
  R_xlen_t count = 0;
  for (rcuda_ptx_kernel rest = kernel; rcuda_ptx_next_parameter(&rest, &parameter);)
    count++;

  SEXP result = PROTECT(rcuda_new_named_list(3));
  rcuda_set_element(result, 0, "ptx_type", Rf_allocVector(STRSXP, count));
  rcuda_set_element(result, 1, "size", Rf_allocVector(REALSXP, count));
  rcuda_set_element(result, 2, "is_pointer", Rf_allocVector(LGLSXP, count));
  for (R_xlen_t i = 0; rcuda_ptx_next_parameter(&kernel, &parameter); i++) {
    SET_STRING_ELT(VECTOR_ELT(result, 0), i, rcuda_span_chars(parameter.type));
    REAL(VECTOR_ELT(result, 1))[i] = (double)parameter.size_bytes;
    LOGICAL(VECTOR_ELT(result, 2))[i] = parameter.is_pointer;
  }
  UNPROTECT(1);
  return result;
}

/* Each kernel's parameters, by its symbol. */
SEXP rcuda_c_ptx_signatures(SEXP ptx_sexp) {
  rcuda_span ptx = rcuda_span_of(CHAR(STRING_ELT(ptx_sexp, 0)));
  rcuda_ptx_kernel kernel;
  size_t count = 0;
  for (rcuda_span rest = ptx; rcuda_ptx_next_kernel(&rest, &kernel);)
    count++;

  SEXP kernels = PROTECT(rcuda_new_named_list(count));
  for (size_t i = 0; rcuda_ptx_next_kernel(&ptx, &kernel); i++) {
    SEXP name = PROTECT(rcuda_span_chars(kernel.name));
    rcuda_set_element(kernels, i, CHAR(name), parameters_sexp(kernel));
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return kernels;
}

SEXP rcuda_c_twin_prefix(void) {
  return Rf_mkString(RCUDA_TWIN_PREFIX);
}

/* The bytes of the PTX with its twins, and a NUL. None when memory runs out. */
SEXP rcuda_c_ptx_with_twins(SEXP ptx_sexp, SEXP max_registers_sexp) {
  SEXP owner_xptr = PROTECT(rcuda_new_owner(rcuda_free_owned));
  char *text =
      rcuda_ptx_with_twins(rcuda_span_of(CHAR(STRING_ELT(ptx_sexp, 0))),
                           INTEGER(max_registers_sexp), (size_t)XLENGTH(max_registers_sexp));
  R_SetExternalPtrAddr(owner_xptr, text);
  size_t size = text ? strlen(text) + 1 : 0;
  SEXP bytes = Rf_allocVector(RAWSXP, (R_xlen_t)size);
  if (text) memcpy(RAW(bytes), text, size);
  rcuda_free_owned(owner_xptr);
  UNPROTECT(1);
  return bytes;
}
