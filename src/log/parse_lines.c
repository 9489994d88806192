/* Tells what sort of line each one is. */
#include "log/escape.h"
#include "log/parser.h"
#include "log/spreadsheet.h"

#include <stdlib.h>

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
  rcuda_forget_keys(&parser->keys);
  free(parser->survey.held);
  free(parser);
}

rcuda_status rcuda_spend_cells(rcuda_parser *parser, size_t n_cells, rcuda_error *err) {
  parser->n_cells += n_cells;
  if (parser->n_cells <= RCUDA_FREE_CELLS + RCUDA_CELLS_PER_BYTE * parser->n_bytes) return RCUDA_OK;
  return rcuda_fail(err, RCUDA_LIMIT,
                    "Its tables are nearly empty: they hold over %d cells for each byte of text.\n"
                    "Check that the file is a profiler log, or delete the unused columns.",
                    RCUDA_CELLS_PER_BYTE);
}

static size_t undouble_quotes(char *out, rcuda_span text) {
  size_t size = 0;
  for (size_t i = 0; i < text.size; i++) {
    out[size++] = text.text[i];
    if (text.text[i] == '"' && i + 1 < text.size && text.text[i + 1] == '"') i++;
  }
  return size;
}

rcuda_span rcuda_field_text(rcuda_parser *parser, rcuda_span field) {
  bool is_ours = rcuda_current_run(parser)->is_ours;
  if (!rcuda_span_has(field, is_ours ? '%' : '"')) return field;
  /* A line's fields fit once, and a line that is read again is done with its first reading. */
  if (field.size > sizeof parser->scratch - parser->scratch_size) parser->scratch_size = 0;
  char *out = parser->scratch + parser->scratch_size;
  size_t size = is_ours ? rcuda_unescape(out, field) : undouble_quotes(out, field);
  parser->scratch_size += size;
  return (rcuda_span){out, size};
}

/* Neither format uses quotes, or ends a header or a pair with a separator: a spreadsheet did. */
rcuda_span rcuda_as_first_written(rcuda_parser *parser, rcuda_span line) {
  if (rcuda_span_has(line, '"')) {
    size_t size = 0;
    for (size_t i = 0; i < line.size; i++) {
      if (line.text[i] != '"') parser->unquoted[size++] = line.text[i];
    }
    line = (rcuda_span){parser->unquoted, size};
  }
  while (line.size > 0 && strchr(",; \t", line.text[line.size - 1]))
    line.size--;
  return rcuda_span_trim(line);
}

static rcuda_status parse_operation(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_table *table = &rcuda_current_run(parser)->operations;
  rcuda_row_shape shape = {0};
  if (rcuda_read_operation(parser, line, &shape) && rcuda_accept_operation(parser, line, shape)) {
    return rcuda_store_row(parser, table, err);
  }
  rcuda_span plain = rcuda_as_first_written(parser, line);
  if (plain.size == 0) return RCUDA_OK;
  if (rcuda_span_starts(plain, "NV_Warning")) return rcuda_parse_header_line(parser, plain, err);
  if (rcuda_repeats_column_line(parser, line)) return RCUDA_OK;
  if (rcuda_begins_other_log(plain)) {
    rcuda_note_damage(parser,
                      "more of this log, but another kind begins there: give it a file of its own");
  } else if (parser->line_is_unended || rcuda_looks_like_row(parser, line)) {
    rcuda_note_damage(parser, parser->complaint);
  } else if (!rcuda_current_run(parser)->is_ours && rcuda_column_line_separator(line)) {
    RCUDA_TRY(rcuda_begin_run(parser, err));
    return rcuda_parse_column_line(parser, line, err);
  }
  /* Even a line that is left out takes time in proportion to the table's width. */
  return rcuda_spend_cells(parser, table->n_columns / 32, err);
}

static rcuda_status parse_side_row(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  if (parser->log.n_runs == 0) return RCUDA_OK;
  rcuda_table *table = rcuda_read_side_row(parser, line);
  if (table) return rcuda_store_row(parser, table, err);
  rcuda_note_damage(parser, parser->complaint);
  return RCUDA_OK;
}

/* The line from its first character of its own, which is past any BOM, blank or quote. */
static rcuda_span opening(rcuda_span line) {
  line = rcuda_span_trim(rcuda_span_without_bom(line));
  return rcuda_span_from(line, line.size > 0 && line.text[0] == '"');
}

/* A row whose first number a spreadsheet turned into #### is no comment. */
static bool opens_with_error_cell(rcuda_parser *parser, rcuda_span line) {
  rcuda_fields fields = rcuda_fields_of(line, parser->state.separator);
  rcuda_span first;
  return rcuda_next_field(&fields, &first) && rcuda_is_error_cell(first) &&
         rcuda_holds_numbers(fields.rest);
}

rcuda_status rcuda_sort_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  parser->scratch_size = 0;
  bool has_rows = parser->state.has_column_line;
  rcuda_span start = opening(line);
  if (start.size == 0) return RCUDA_OK;
  bool is_marked = start.text[0] == '#';
  if (has_rows && !is_marked) {
    bool is_ours = rcuda_current_run(parser)->is_ours;
    return parse_operation(parser, is_ours ? line : rcuda_span_without_bom(line), err);
  }

  line = rcuda_span_without_bom(line);
  if (rcuda_span_starts(start, RCUDA_SIDE_ROW_MARK)) return parse_side_row(parser, line, err);
  if (has_rows && opens_with_error_cell(parser, line)) return parse_operation(parser, line, err);
  if (is_marked || rcuda_span_starts(start, "NV_Warning")) {
    return rcuda_parse_header_line(parser, rcuda_as_first_written(parser, line), err);
  }
  if (!rcuda_column_line_separator(line)) return rcuda_skip_title(parser, line, err);
  if (parser->log.n_runs == 0) RCUDA_TRY(rcuda_begin_run(parser, err));
  return rcuda_parse_column_line(parser, line, err);
}

/* `cat` puts the next log's first line right behind the half row that ends a cut log. */
static rcuda_status begin_run_at(rcuda_parser *parser, rcuda_span line, const char *mark,
                                 rcuda_error *err) {
  RCUDA_TRY(rcuda_settle_survey(parser, err));
  if (mark != opening(line).text && parser->log.n_runs > 0) {
    rcuda_current_run(parser)->is_cut = true;
  }
  RCUDA_TRY(rcuda_begin_run(parser, err));
  parser->state.has_version_line = true;
  return rcuda_sort_line(parser, rcuda_span_from(line, (size_t)(mark - line.text)), err);
}

/* Drops each ESC [ with its parameters and its final letter. */
static rcuda_span without_colours(rcuda_parser *parser, rcuda_span line) {
  if (!rcuda_span_has(line, '\033')) return line;
  size_t size = 0;
  for (size_t i = 0; i < line.size; i++) {
    if (!rcuda_span_starts(rcuda_span_from(line, i), "\033[")) {
      parser->uncoloured[size++] = line.text[i];
      continue;
    }
    for (i += 2; i < line.size && (rcuda_is_digit(line.text[i]) || line.text[i] == ';');)
      i++;
  }
  return (rcuda_span){parser->uncoloured, size};
}

static rcuda_status parse_line(rcuda_parser *parser, rcuda_line *line, rcuda_error *err) {
  rcuda_span text = line->text = without_colours(parser, line->text);
  parser->line_number = line->number;
  parser->line_is_unended = line->is_unended;
  parser->n_bytes += text.size + 1;
  if (line->has_nul || line->is_too_long) {
    *(line->has_nul ? &parser->saw_nul : &parser->saw_long_line) = true;
    rcuda_note_damage(parser,
                      line->has_nul ? "text, but found NUL bytes" : "a line of at most 1 MiB");
    return RCUDA_OK;
  }
  const char *mark = memrchr(text.text, '#', text.size);
  if (mark && rcuda_is_version_line(rcuda_span_from(text, (size_t)(mark - text.text)))) {
    return begin_run_at(parser, text, mark, err);
  }
  return parser->survey.is_open ? rcuda_hold_line(parser, line, err)
                                : rcuda_sort_line(parser, text, err);
}

static rcuda_status parse_lines(rcuda_parser *parser, rcuda_span bytes, rcuda_error *err) {
  rcuda_lines_feed(&parser->lines, bytes);
  rcuda_skip_empty_lines(&parser->lines);
  for (rcuda_line line; rcuda_next_line(&parser->lines, &line);) {
    rcuda_status status = parse_line(parser, &line, err);
    if (status != RCUDA_OK) {
      if (err->line == 0) err->line = parser->line_number;
      return status;
    }
    rcuda_skip_empty_lines(&parser->lines);
  }
  return rcuda_lines_check(&parser->lines, err);
}

rcuda_status rcuda_parser_feed(rcuda_parser *parser, rcuda_span bytes, rcuda_error *err) {
  return bytes.size > 0 ? parse_lines(parser, bytes, err) : RCUDA_OK;
}

static rcuda_status fail_as_not_a_log(const rcuda_parser *parser, rcuda_error *err) {
  if (parser->saw_long_line) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "It has a line of over %d MiB, and no profiler's header.\n"
                      "Check that the file is a profiler log.",
                      RCUDA_MAX_LINE_BYTES >> 20);
  }
  return rcuda_fail(err, RCUDA_PARSE,
                    "It %s, so it is not a profiler log.\n"
                    "Give a log written by RCUDA or by CUDA's command-line profiler.",
                    parser->line_number == 0 ? "is empty"
                    : parser->saw_nul        ? "holds NUL bytes, as binary files and UTF-16 text do"
                                             : "has no '# CUDA_PROFILE_LOG_VERSION' line");
}

rcuda_status rcuda_parser_finish(rcuda_parser *parser, rcuda_log **log, rcuda_error *err) {
  RCUDA_TRY(parse_lines(parser, (rcuda_span){0}, err));
  if (parser->log.n_runs == 0) return fail_as_not_a_log(parser, err);
  RCUDA_TRY(rcuda_settle_survey(parser, err));
  RCUDA_TRY(rcuda_end_run(parser, err));
  *log = &parser->log;
  return RCUDA_OK;
}
