/* The top of the parser: tells what sort each line is, and hands it to the file for that sort. */
#include "log/fields.h"
#include "log/parse_checks.h"
#include "log/parse_columns.h"
#include "log/parse_header.h"
#include "log/parse_rows.h"
#include "log/parse_runs.h"
#include "log/parse_strays.h"
#include "log/parse_survey.h"

#include <stdlib.h>

enum { SURVEYED_BYTES = RCUDA_MAX_LINE_BYTES / 4 };

rcuda_status rcuda_parser_new(rcuda_parser **out, const rcuda_window *window, rcuda_error *err) {
  *out = calloc(1, sizeof **out);
  if (!*out) return rcuda_fail_memory(err);
  (*out)->has_window = window != NULL;
  if (window) (*out)->window = *window;
  return RCUDA_OK;
}

void rcuda_parser_free(rcuda_parser *parser) {
  if (!parser) return;
  for (size_t i = 0; i < parser->log.n_runs; i++) {
    rcuda_run *run = &parser->log.runs[i];
    rcuda_table_clear(&run->header);
    rcuda_table_clear(&run->operations);
    for (size_t j = 0; j < run->n_tables; j++)
      rcuda_table_clear(&run->tables[j]);
    free(run->tables);
  }
  free(parser->log.runs);
  rcuda_dictionary_clear(&parser->log.names);
  rcuda_dictionary_clear(&parser->log.words);
  rcuda_table_clear(&parser->preamble);
  rcuda_dictionary_clear(&parser->keys.spellings);
  free(parser->keys.keys);
  free(parser->held);
  free(parser);
}

static rcuda_status parse_operation(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_run *run = parser->state.run;
  if (rcuda_read_operation(parser, line) && rcuda_accept_operation(parser, line)) {
    return rcuda_store_row(parser, &run->operations, err);
  }
  rcuda_span plain = rcuda_as_first_written(parser, line);
  if (plain.size == 0 || rcuda_repeats_column_line(parser, line)) return RCUDA_OK;
  if (rcuda_span_starts(plain, "NV_Warning")) return rcuda_parse_header_line(parser, plain, err);
  if (rcuda_begins_other_log(plain)) {
    rcuda_leave_out_line(
        parser, "more of this log, but another kind begins there: give it a file of its own");
  } else if (parser->line.is_unended || rcuda_looks_like_row(parser, line)) {
    rcuda_leave_out_line(parser, parser->complaint);
  } else if (!run->is_ours && rcuda_column_line_separator(line)) {
    RCUDA_TRY(rcuda_begin_run(parser, err));
    return rcuda_parse_column_line(parser, line, err);
  }
  /* Even a line that is left out takes time in proportion to the table's width. */
  return rcuda_count_cells(parser, run->operations.n_columns / 32, err);
}

/* A line before the column names is a title, unless it looks like a row. */
static rcuda_status pass_over_title(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_run_state *state = &parser->state;
  if (!state->run || parser->line.is_unended) return RCUDA_OK;
  bool is_row = rcuda_holds_numbers(line) || memmem(line.text, line.size, "=[ ", 3);
  if (is_row && state->n_early_rows++ == 0) state->first_early_row = parser->line.number;
  return rcuda_check_width(rcuda_count_filled(rcuda_fields_of(line, ',')), err);
}

/* The line without the BOM, blanks or quote that begin it. */
static rcuda_span opening(rcuda_span line) {
  line = rcuda_span_trim(rcuda_span_without_bom(line));
  return rcuda_span_from(line, line.size > 0 && line.text[0] == '"');
}

/* A row whose first number a spreadsheet turned into #### is no comment. */
static bool opens_with_error_cell(rcuda_span line, char separator) {
  rcuda_fields fields = rcuda_fields_of(line, separator);
  return rcuda_is_error_cell(rcuda_take_field(&fields)) && rcuda_holds_numbers(fields.rest);
}

static rcuda_status sort_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_run_state *state = &parser->state;
  parser->scratch_size = 0;
  rcuda_span start = opening(line);
  if (start.size == 0) return RCUDA_OK;
  bool is_marked = start.text[0] == '#';
  if (state->has_column_line && !is_marked) {
    return parse_operation(parser, state->run->is_ours ? line : rcuda_span_without_bom(line), err);
  }

  line = rcuda_span_without_bom(line);
  if (rcuda_span_starts(start, RCUDA_SIDE_ROW_MARK)) {
    rcuda_table *table = state->run ? rcuda_read_side_row(parser, line) : NULL;
    return table ? rcuda_store_row(parser, table, err)
                 : rcuda_leave_out_line(parser, parser->complaint);
  }
  if (state->has_column_line && opens_with_error_cell(line, state->separator)) {
    return parse_operation(parser, line, err);
  }
  if (is_marked || rcuda_span_starts(start, "NV_Warning")) {
    return rcuda_parse_header_line(parser, rcuda_as_first_written(parser, line), err);
  }
  if (!rcuda_column_line_separator(line)) return pass_over_title(parser, line, err);
  if (!state->run) RCUDA_TRY(rcuda_begin_run(parser, err));
  return rcuda_parse_column_line(parser, line, err);
}

static bool is_surveying(const rcuda_parser *parser) {
  return parser->state.has_column_line && !parser->state.survey.is_settled;
}

static rcuda_status end_survey(rcuda_parser *parser, rcuda_error *err) {
  if (!is_surveying(parser)) return RCUDA_OK;
  rcuda_line current = parser->line;
  RCUDA_TRY(rcuda_settle_survey(parser, err));
  for (size_t offset = 0; rcuda_recall_line(parser, &offset);)
    RCUDA_TRY(sort_line(parser, parser->line.text, err));
  parser->held_size = 0;
  parser->line = current;
  return RCUDA_OK;
}

static rcuda_status parse_line(rcuda_parser *parser, rcuda_error *err) {
  rcuda_span text = parser->line.text;
  parser->n_bytes += text.size + 1;
  if (parser->line.has_nul) return rcuda_leave_out_line(parser, "text, but found NUL bytes");
  if (parser->line.is_too_long) return rcuda_leave_out_line(parser, "a line of at most 1 MiB");

  const char *mark = rcuda_find_version_mark(text);
  if (mark) {
    RCUDA_TRY(end_survey(parser, err));
    /* `cat` puts the next log's first line right behind the half row that ends a cut log. */
    if (mark != opening(text).text && parser->state.run) parser->state.run->is_cut = true;
    RCUDA_TRY(rcuda_begin_run(parser, err));
    parser->state.has_version_line = true;
    text = rcuda_span_from(text, (size_t)(mark - text.text));
  } else if (is_surveying(parser)) {
    /* Other column names begin another run, which needs a survey of its own. */
    rcuda_span names = rcuda_span_without_bom(text);
    bool has_names = !parser->state.run->is_ours && rcuda_column_line_separator(names);
    if (has_names && rcuda_repeats_column_line(parser, names)) return RCUDA_OK;
    if (!has_names && parser->held_size < SURVEYED_BYTES) return rcuda_hold_line(parser, err);
    RCUDA_TRY(end_survey(parser, err));
  }
  return sort_line(parser, text, err);
}

static rcuda_status at_line(const rcuda_parser *parser, rcuda_status status, rcuda_error *err) {
  if (status != RCUDA_OK) err->line = parser->line.number;
  return status;
}

static rcuda_status parse_lines(rcuda_parser *parser, rcuda_span bytes, rcuda_error *err) {
  rcuda_lines_feed(&parser->lines, bytes);
  while (rcuda_next_line(&parser->lines, &parser->line))
    RCUDA_TRY(at_line(parser, parse_line(parser, err), err));
  return rcuda_lines_check(&parser->lines, err);
}

rcuda_status rcuda_parser_feed(rcuda_parser *parser, rcuda_span bytes, rcuda_error *err) {
  return bytes.size > 0 ? parse_lines(parser, bytes, err) : RCUDA_OK;
}

rcuda_status rcuda_parser_finish(rcuda_parser *parser, rcuda_log **log, rcuda_error *err) {
  RCUDA_TRY(parse_lines(parser, (rcuda_span){0}, err));
  if (!parser->state.run) {
    return rcuda_fail(err, RCUDA_PARSE,
                      "It has no '# CUDA_PROFILE_LOG_VERSION' line, so it is not a profiler log.\n"
                      "Give a log written by RCUDA or by CUDA's command-line profiler.");
  }
  *log = &parser->log;
  RCUDA_TRY(at_line(parser, end_survey(parser, err), err));
  return at_line(parser, rcuda_end_run(parser, err), err);
}
