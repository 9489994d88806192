#include "counters/meter.h"
#include "counters/sources.h"
#include "log/counter_names.h"
#include "r/live/live.h"

static void finalize_catalogue(SEXP catalogue_xptr) {
  rcuda_catalogue_free(R_ExternalPtrAddr(catalogue_xptr));
  R_ClearExternalPtr(catalogue_xptr);
}

/* The driver and CUPTI must be loaded. */
SEXP rcuda_c_chip_name(SEXP device_sexp) {
  const char *chip = NULL;
  rcuda_error err;
  rcuda_stop_on_error(rcuda_perf_load_counters(&err), &err);
  rcuda_stop_on_error(rcuda_chip_name((uint32_t)Rf_asInteger(device_sexp), &chip, &err), &err);
  return Rf_mkString(chip);
}

enum { NAME, METRIC, UNIT, DESCRIPTION, APPROXIMATE, N_COLUMNS };

static void set_text(SEXP columns, int column, R_xlen_t row, const char *text) {
  SET_STRING_ELT(VECTOR_ELT(columns, column), row, text ? Rf_mkCharCE(text, CE_UTF8) : NA_STRING);
}

static void describe(SEXP columns, R_xlen_t row, rcuda_catalogue *catalogue, const char *name) {
  rcuda_counter counter;
  rcuda_catalogue_find(catalogue, name, &counter);
  bool exists = counter.metric[0];
  set_text(columns, NAME, row, name);
  set_text(columns, METRIC, row, exists ? counter.metric : NULL);
  set_text(columns, UNIT, row, exists ? counter.unit : NULL);
  set_text(columns, DESCRIPTION, row, counter.description);
  LOGICAL(VECTOR_ELT(columns, APPROXIMATE))[row] = counter.is_approximate;
}

/* The aliases, and then the chip's own metrics. It needs CUPTI, but no GPU. */
SEXP rcuda_c_list_counters(SEXP chip_sexp) {
  SEXP catalogue_xptr = PROTECT(rcuda_new_owner(finalize_catalogue));
  rcuda_catalogue *catalogue = NULL;
  rcuda_error err;
  rcuda_stop_on_error(rcuda_perf_load_counters(&err), &err);
  rcuda_stop_on_error(rcuda_catalogue_open(&catalogue, CHAR(STRING_ELT(chip_sexp, 0)), NULL, &err),
                      &err);
  R_SetExternalPtrAddr(catalogue_xptr, catalogue);

  const char **names[RCUDA_METRIC_TYPES];
  size_t counts[RCUDA_METRIC_TYPES];
  size_t n_rows = rcuda_n_counter_aliases;
  for (int type = 0; type < RCUDA_METRIC_TYPES; type++) {
    counts[type] = rcuda_catalogue_list(catalogue, type, &names[type]);
    n_rows += counts[type];
  }
  static const char *const headers[] = {"name", "metric", "unit", "description", "approximate"};
  SEXP columns = PROTECT(rcuda_new_named_list(N_COLUMNS));
  for (size_t i = 0; i < N_COLUMNS; i++) {
    rcuda_set_element(columns, i, headers[i],
                      Rf_allocVector(i == APPROXIMATE ? LGLSXP : STRSXP, (R_xlen_t)n_rows));
  }
  R_xlen_t row = 0;
  for (size_t i = 0; i < rcuda_n_counter_aliases; i++)
    describe(columns, row++, catalogue, rcuda_counter_aliases[i].name);
  for (int type = 0; type < RCUDA_METRIC_TYPES; type++) {
    for (size_t i = 0; i < counts[type]; i++)
      describe(columns, row++, catalogue, names[type][i]);
  }
  finalize_catalogue(catalogue_xptr);
  UNPROTECT(2);
  return columns;
}

SEXP rcuda_c_remember_source(SEXP name_sexp, SEXP text_sexp) {
  rcuda_require_memory(
      rcuda_source_remember(rcuda_as_path(name_sexp), CHAR(STRING_ELT(text_sexp, 0))));
  return R_NilValue;
}
