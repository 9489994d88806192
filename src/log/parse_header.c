#include "log/parse_header.h"

#include "log/number.h"
#include "log/parse_columns.h"

const char *rcuda_find_version_mark(rcuda_span line) {
  static const char *const keys[] = {"CUDA_PROFILE_LOG_VERSION", "OPENCL_PROFILE_LOG_VERSION"};
  const char *mark = memrchr(line.text, '#', line.size);
  for (size_t i = 0; mark && i < RCUDA_COUNT(keys); i++) {
    rcuda_span key = rcuda_span_trim(rcuda_span_from(line, (size_t)(mark + 1 - line.text)));
    if (!rcuda_span_starts(key, keys[i])) continue;
    rcuda_span rest = rcuda_span_from(key, strlen(keys[i]));
    if (rest.size == 0 || strchr(" \t,;\"", rest.text[0])) return mark;
  }
  return NULL;
}

static rcuda_status keep_line(rcuda_parser *parser, rcuda_table *header, rcuda_span line,
                              rcuda_error *err) {
  if (header->n_columns == 0 && !rcuda_table_add_column(header, "line", RCUDA_TEXT)) {
    return rcuda_fail_memory(err);
  }
  header->columns->next.text = line;
  header->columns->has_next = true;
  return rcuda_table_commit_row(header, &parser->log.words) ? RCUDA_OK : rcuda_fail_memory(err);
}

static rcuda_status check_version(rcuda_span value, rcuda_error *err) {
  double version;
  if (rcuda_parse_double(value, &version) && version == RCUDA_LOG_VERSION) return RCUDA_OK;
  char shown[20];
  rcuda_span_quote(value, shown, sizeof shown);
  return rcuda_fail(err, RCUDA_UNSUPPORTED,
                    "It has RCUDA_LOG_VERSION %s, and this release of RCUDA reads version %d.\n"
                    "Upgrade RCUDA to read it.",
                    shown, RCUDA_LOG_VERSION);
}

rcuda_status rcuda_parse_header_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_span value = rcuda_span_from(line, line.text[0] == '#');
  rcuda_span key = rcuda_span_take_word(&value);
  bool is_warning = rcuda_span_starts(key, "NV_Warning");
  if (parser->line.is_unended && !is_warning) return rcuda_leave_out_line(parser, "a line end");
  bool is_kept = is_warning || rcuda_span_starts(key, "CUDA_") ||
                 rcuda_span_starts(key, "RCUDA_") || rcuda_span_starts(key, "OPENCL_") ||
                 rcuda_span_starts(key, "TIMESTAMPFACTOR");
  if (!is_kept) return RCUDA_OK;

  /* The driver prints its warnings before the version line of the run that they belong to. */
  rcuda_run_state *state = &parser->state;
  rcuda_run *run = state->run;
  if (!run || (line.text[0] != '#' && state->has_column_line)) {
    return keep_line(parser, &parser->preamble, line, err);
  }
  state->ends_in_stop = false;
  bool is_side_table = rcuda_span_is(key, "RCUDA_TABLE");
  if (is_side_table ||
      (rcuda_span_is(key, "RCUDA_COLUMNS") && run->is_ours && !run->operations.columns)) {
    return rcuda_declare(parser, is_side_table, value, key.text[1] != 'C', err);
  }
  if (rcuda_span_is(key, "RCUDA_LOG_VERSION")) {
    RCUDA_TRY(check_version(value, err));
    if (!state->has_column_line) run->is_ours = true;
  }
  for (size_t i = 0; i < value.size; i++) {
    char letter = rcuda_ascii_lower(value.text[i]);
    run->digest = rcuda_hash(run->digest, &letter, 1);
  }
  return keep_line(parser, &run->header, rcuda_field_text(parser, line), err);
}
