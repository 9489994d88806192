/* Reads delimited rows, and stores any row that was read. */
#include "log/parser.h"

/* Reads the field that begins `rest`, and gives the size that it has in the line. */
static bool read_field(rcuda_parser *parser, rcuda_vector *column, rcuda_span rest,
                       const rcuda_fields *line, size_t *size) {
  *size = rcuda_field_size(rest, line->separator, line->has_quotes);
  rcuda_span field = rcuda_bare_field((rcuda_span){rest.text, *size});
  if (field.text == rest.text && field.size > 0 && field.text[0] == '"') {
    return rcuda_complain(parser, "a closing quote on the same line");
  }
  return rcuda_read_value(parser, column, field);
}

static bool check_padding(rcuda_parser *parser, rcuda_fields extra, size_t n_columns,
                          size_t *n_fields) {
  bool has_value = false;
  for (rcuda_span field; rcuda_next_field(&extra, &field); ++*n_fields)
    has_value = has_value || field.size > 0;
  return !has_value || rcuda_complain(parser, "%zu fields, but found %zu", n_columns, *n_fields);
}

/* Reads up to `n_columns` fields. The old profiler ends a row at its last value, and spreadsheets
 * drop or add empty fields there. */
static bool read_fields(rcuda_parser *parser, rcuda_table *table, size_t n_columns,
                        const rcuda_fields *fields, rcuda_row_shape *shape, size_t *n_fields) {
  const char separator = fields->separator;
  char mark = parser->state.decimal_mark;
  if (mark == separator) mark = '\0';
  const bool is_counting = parser->survey.is_counting;
  rcuda_span rest = fields->rest;
  bool has_ended = fields->ended;
  size_t count = 0;
  rcuda_table_begin_row(table);
  for (rcuda_vector *column = table->columns; count < n_columns && !has_ended; column++) {
    size_t size = is_counting ? 0 : rcuda_scan_value(column, rest, mark);
    if (size == rest.size || rest.text[size] == separator) {
      column->has_next = size > 0;
    } else {
      size_t taken;
      if (!read_field(parser, column, rest, fields, &taken)) return false;
      size = taken;
    }
    count++;
    if (column->has_next) *shape = (rcuda_row_shape){.width = count, .tail_size = rest.size};
    has_ended = size == rest.size;
    rest = rcuda_span_from(rest, size + 1);
  }
  *n_fields = count;
  return has_ended || check_padding(parser, rcuda_fields_of(rest, separator), n_columns, n_fields);
}

bool rcuda_read_operation(rcuda_parser *parser, rcuda_span line, rcuda_row_shape *shape) {
  rcuda_run_state *state = &parser->state;
  rcuda_run *run = rcuda_current_run(parser);
  if (state->has_pair_rows ||
      (rcuda_span_has(line, '[') && memmem(line.text, line.size, "=[", 2))) {
    rcuda_span plain = rcuda_as_first_written(parser, line);
    if (plain.size == 0 || !rcuda_read_pairs(parser, plain, shape)) return false;
    state->has_pair_rows = true;
    return true;
  }
  size_t n_fields;
  rcuda_fields fields = rcuda_fields_of(line, state->separator);
  if (state->has_row_names) rcuda_next_field(&fields, &(rcuda_span){0});
  if (!read_fields(parser, &run->operations, state->n_fields, &fields, shape, &n_fields))
    return false;
  /* A cut in the last field loses no number, if that field is text or NA. */
  const rcuda_vector *last = &run->operations.columns[state->n_fields - 1];
  shape->has_every_number = n_fields >= state->n_fields &&
                            (last->type == RCUDA_TEXT || (run->is_frame && !last->has_next));
  return n_fields >= state->n_declared ||
         rcuda_complain(parser, "%zu fields, but found %zu", state->n_declared, n_fields);
}

static rcuda_table *find_side_table(rcuda_parser *parser, rcuda_span marked_name) {
  rcuda_run *run = rcuda_current_run(parser);
  rcuda_span name = rcuda_span_from(marked_name, strlen(RCUDA_SIDE_ROW_MARK));
  name = rcuda_field_text(parser, name);
  rcuda_table *recased = NULL;
  for (size_t i = 0; i < run->n_tables; i++) {
    if (!rcuda_span_is(name, run->tables[i].name)) continue;
    if (rcuda_span_equals(name, run->tables[i].name)) return &run->tables[i];
    recased = &run->tables[i];
  }
  return recased;
}

static bool is_stop(const rcuda_table *table) {
  const rcuda_vector *event = table->columns;
  return strcmp(table->name, "events") == 0 && event && event->type == RCUDA_TEXT &&
         event->has_next && rcuda_span_equals(event->next.text, "stop");
}

static bool read_side_fields(rcuda_parser *parser, rcuda_table *table, rcuda_fields fields) {
  rcuda_run_state *state = &parser->state;
  rcuda_row_shape shape = {0};
  size_t n_fields;
  if (!read_fields(parser, table, table->n_columns, &fields, &shape, &n_fields)) return false;
  if (parser->survey.is_counting) return true;
  if (n_fields == table->n_columns && shape.width < n_fields) state->keeps_empty_fields = true;
  if (n_fields < table->n_columns && (state->keeps_empty_fields || parser->line_is_unended)) {
    return rcuda_complain(parser, "%zu fields, but found %zu", table->n_columns, n_fields);
  }
  /* A stop's last field is empty, so it is whole even without its line end. */
  state->ends_in_stop = is_stop(table);
  return !parser->line_is_unended || state->ends_in_stop || rcuda_complain(parser, "a line end");
}

rcuda_table *rcuda_read_side_row(rcuda_parser *parser, rcuda_span line) {
  rcuda_run_state *state = &parser->state;
  rcuda_fields fields = rcuda_fields_of(line, rcuda_separator_after_name(line));
  rcuda_span name = line;
  rcuda_next_field(&fields, &name);
  rcuda_table *table = find_side_table(parser, name);
  if (!table) rcuda_complain(parser, "a row of a table that RCUDA_TABLE has declared");

  /* A tool that takes these lines for comments leaves them as they were written. */
  bool is_untouched = fields.separator == ',' && state->separator != ',';
  if (!table || (is_untouched && parser->survey.is_counting)) return NULL;
  char decimal_mark = state->decimal_mark;
  if (is_untouched) state->decimal_mark = '.';
  bool is_read = read_side_fields(parser, table, fields);
  state->decimal_mark = decimal_mark;
  return is_read ? table : NULL;
}

static rcuda_status drop_rows_outside_window(rcuda_parser *parser, rcuda_error *err) {
  rcuda_log *log = &parser->log;
  RCUDA_TRY(rcuda_trim_run(rcuda_current_run(parser), &log->words, parser->window,
                           &parser->state.trimming, err));
  if (log->words.n_words < 2 * parser->n_live_words + parser->window.margin_rows) return RCUDA_OK;
  RCUDA_TRY(rcuda_drop_unused_words(log, &parser->preamble, err));
  parser->n_live_words = log->words.n_words;
  return RCUDA_OK;
}

rcuda_status rcuda_store_row(rcuda_parser *parser, rcuda_table *table, rcuda_error *err) {
  RCUDA_TRY(rcuda_spend_cells(parser, table->n_columns, err));
  if (!rcuda_table_commit_row(table, &parser->log.words)) return rcuda_fail_memory(err);
  if (parser->log.words.n_words > RCUDA_MAX_WORDS || table->n_rows == INT32_MAX) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "It has more than the %d different texts or the %d rows that can be held.\n"
                      "Read a part of it, with `from` and `to`.",
                      RCUDA_MAX_WORDS, INT32_MAX);
  }
  bool is_due = parser->has_window && rcuda_trim_is_due(&parser->state.trimming, parser->window);
  return is_due ? drop_rows_outside_window(parser, err) : RCUDA_OK;
}
