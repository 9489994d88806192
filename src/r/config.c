#include "log/config.h"
#include "r/entries.h"
#include "r/vectors.h"

/* The known columns' types, by name and in a log's order. */
SEXP rcuda_c_known_columns(void) {
  SEXP types = PROTECT(rcuda_new_named_list(RCUDA_N_KNOWN_COLUMNS));
  for (size_t i = 0; i < RCUDA_N_KNOWN_COLUMNS; i++) {
    const rcuda_column *column = &rcuda_known_columns[i];
    rcuda_set_element(types, i, column->name, Rf_mkString(rcuda_type_names[column->type]));
  }
  UNPROTECT(1);
  return types;
}

static SEXP setting_sexp(int setting) {
  return setting == RCUDA_UNSET ? R_NilValue : Rf_ScalarInteger(setting);
}

static void describe_ignored(SEXP lines, const rcuda_config *config) {
  for (R_xlen_t i = 0; i < XLENGTH(lines); i++) {
    const rcuda_ignored_line *ignored = &config->ignored[i];
    SEXP line = SET_VECTOR_ELT(lines, i, rcuda_new_named_list(3));
    rcuda_set_element(line, 0, "line", Rf_ScalarReal((double)ignored->line));
    rcuda_set_element(line, 1, "word", Rf_mkString(ignored->word));
    rcuda_set_element(line, 2, "expected", rcuda_string_or_null(ignored->expected));
  }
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
  SEXP counters = rcuda_add_column(result, 3, "counters", STRSXP, config->n_counters);
  for (R_xlen_t i = 0; i < XLENGTH(counters); i++)
    SET_STRING_ELT(counters, i, Rf_mkChar(config->counters[i]));
  describe_ignored(rcuda_add_column(result, 4, "ignored", VECSXP, config->n_ignored), config);
  size_t n_words = 0;
  while (rcuda_config_word(n_words))
    n_words++;
  SEXP words = rcuda_add_column(result, 5, "known_words", STRSXP, n_words);
  for (size_t i = 0; i < n_words; i++)
    SET_STRING_ELT(words, (R_xlen_t)i, Rf_mkChar(rcuda_config_word(i)));
  UNPROTECT(2);
  return result;
}
