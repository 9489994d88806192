#include "log/config.h"
#include "r/entries.h"

#include <string.h>

/* The known columns' types, by name and in a log's order. */
SEXP rcuda_c_known_columns(void) {
  SEXP types = PROTECT(rcuda_new_named_list(RCUDA_N_KNOWN_COLUMNS));
  for (size_t i = 0; i < RCUDA_N_KNOWN_COLUMNS; i++) {
    const rcuda_column *column = &rcuda_known_columns[i];
    rcuda_set_element(types, i, column->name, Rf_mkString(rcuda_type_name(column->type)));
  }
  UNPROTECT(1);
  return types;
}

static SEXP setting_sexp(int setting) {
  return setting == RCUDA_UNSET ? R_NilValue : Rf_ScalarInteger(setting);
}

static SEXP counters_sexp(const rcuda_config *config) {
  SEXP counters = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)config->n_counters));
  for (size_t i = 0; i < config->n_counters; i++) {
    SET_STRING_ELT(counters, (R_xlen_t)i, Rf_mkChar(config->counters[i]));
  }
  UNPROTECT(1);
  return counters;
}

static SEXP ignored_sexp(const rcuda_config *config) {
  SEXP lines = PROTECT(Rf_allocVector(VECSXP, (R_xlen_t)config->n_ignored));
  for (size_t i = 0; i < config->n_ignored; i++) {
    const rcuda_ignored_line *ignored = &config->ignored[i];
    SEXP line = SET_VECTOR_ELT(lines, (R_xlen_t)i, rcuda_new_named_list(3));
    rcuda_set_element(line, 0, "line", Rf_ScalarReal((double)ignored->line));
    rcuda_set_element(line, 1, "word", Rf_mkString(ignored->word));
    rcuda_set_element(line, 2, "expected", rcuda_string_or_null(ignored->expected));
  }
  UNPROTECT(1);
  return lines;
}

static SEXP known_words_sexp(void) {
  size_t count = 0;
  while (rcuda_config_word(count))
    count++;
  SEXP words = PROTECT(Rf_allocVector(STRSXP, (R_xlen_t)count));
  for (size_t i = 0; i < count; i++)
    SET_STRING_ELT(words, (R_xlen_t)i, Rf_mkChar(rcuda_config_word(i)));
  UNPROTECT(1);
  return words;
}

/* Element `core` is the rcuda_config itself, for rcuda_c_profiler_open(). */
SEXP rcuda_c_parse_config(SEXP bytes_sexp) {
  SEXP core_sexp = PROTECT(Rf_allocVector(RAWSXP, sizeof(rcuda_config)));
  rcuda_config *config = memset(RAW(core_sexp), 0, sizeof *config);
  rcuda_error err;
  rcuda_stop_on_error(rcuda_config_parse(config, rcuda_raw_span(bytes_sexp), &err), &err);

  SEXP result = PROTECT(rcuda_new_named_list(6));
  rcuda_set_element(result, 0, "core", core_sexp);
  rcuda_set_element(result, 1, "format", setting_sexp(config->format));
  rcuda_set_element(result, 2, "start", setting_sexp(config->enable_on_start));
  rcuda_set_element(result, 3, "counters", counters_sexp(config));
  rcuda_set_element(result, 4, "ignored", ignored_sexp(config));
  rcuda_set_element(result, 5, "known_words", known_words_sexp());
  UNPROTECT(2);
  return result;
}
