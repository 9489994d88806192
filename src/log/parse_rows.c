#include "log/parse_rows.h"

#include "log/fields.h"
#include "log/parse_pairs.h"
#include "log/parse_values.h"

static bool reject_count(rcuda_parser *parser, size_t n_columns) {
  return rcuda_complain(parser, "%zu fields, but found %zu", n_columns, parser->shape.n_fields);
}

/* `written` is the field as it stands in the line. */
static bool read_field(rcuda_parser *parser, rcuda_vector *column, rcuda_span written) {
  rcuda_span field = rcuda_bare_field(written);
  if (field.text == written.text && field.size > 0 && field.text[0] == '"') {
    return rcuda_complain(parser, "a closing quote on the same line");
  }
  return rcuda_read_value(parser, column, field);
}

/* Reads up to `n_columns` fields. The old profiler ends a row at its last value, and spreadsheets
 * drop or add empty fields there. */
static bool read_fields(rcuda_parser *parser, rcuda_table *table, size_t n_columns,
                        rcuda_fields fields) {
  const char separator = fields.separator;
  const char mark =
      (char)(parser->state.decimal_mark == separator ? 0 : parser->state.decimal_mark);
  const bool is_counting = parser->state.survey.is_counting;
  rcuda_span rest = fields.rest;
  bool has_ended = fields.ended;
  rcuda_row_shape shape = {0};
  rcuda_table_begin_row(table);
  for (rcuda_vector *column = table->columns; shape.n_fields < n_columns && !has_ended; column++) {
    size_t size = is_counting ? 0 : rcuda_scan_value(column, rest, mark);
    if (size == rest.size || rest.text[size] == separator) {
      column->has_next = size > 0;
    } else {
      size = rcuda_field_size(rest, separator, fields.has_quotes);
      if (!read_field(parser, column, (rcuda_span){rest.text, size})) return false;
    }
    shape.n_fields++;
    if (column->has_next) shape = (rcuda_row_shape){shape.n_fields, shape.n_fields, rest.size};
    has_ended = size == rest.size;
    rest = rcuda_span_from(rest, size + 1);
  }
  parser->shape = shape;
  bool is_padding = true;
  for (rcuda_fields more = {rest, separator, has_ended, true}; !more.ended;
       parser->shape.n_fields++)
    is_padding &= rcuda_take_field(&more).size == 0;
  return is_padding || reject_count(parser, n_columns);
}

bool rcuda_read_operation(rcuda_parser *parser, rcuda_span line) {
  rcuda_run_state *state = &parser->state;
  if (state->has_pair_rows ||
      (rcuda_span_has(line, '[') && memmem(line.text, line.size, "=[", 2))) {
    rcuda_span plain = rcuda_as_first_written(parser, line);
    if (plain.size == 0 || !rcuda_read_pairs(parser, plain)) return false;
    state->has_pair_rows = true;
    return true;
  }
  rcuda_fields fields = rcuda_fields_of(line, state->separator);
  if (state->has_row_names) rcuda_take_field(&fields);
  return read_fields(parser, &state->run->operations, state->n_fields, fields) &&
         (parser->shape.n_fields >= state->n_declared || reject_count(parser, state->n_declared));
}

static rcuda_table *find_side_table(const rcuda_run *run, rcuda_span name) {
  rcuda_table *recased = NULL;
  for (size_t i = 0; i < run->n_tables; i++) {
    if (!rcuda_span_is(name, run->tables[i].name)) continue;
    if (rcuda_span_equals(name, run->tables[i].name)) return &run->tables[i];
    recased = &run->tables[i];
  }
  return recased;
}

static bool check_side_row(rcuda_parser *parser, const rcuda_table *table) {
  rcuda_run_state *state = &parser->state;
  size_t n_fields = parser->shape.n_fields;
  if (n_fields == table->n_columns && parser->shape.width < n_fields)
    state->keeps_empty_fields = true;
  if (n_fields < table->n_columns && (state->keeps_empty_fields || parser->line.is_unended)) {
    return reject_count(parser, table->n_columns);
  }
  const rcuda_vector *event = table->columns;
  state->ends_in_stop = strcmp(table->name, "events") == 0 && event && event->type == RCUDA_TEXT &&
                        event->has_next && rcuda_span_equals(event->next.text, "stop");
  /* A stop's last field is empty, so it is whole even without its line end. */
  return !parser->line.is_unended || state->ends_in_stop || rcuda_complain(parser, "a line end");
}

rcuda_table *rcuda_read_side_row(rcuda_parser *parser, rcuda_span line) {
  rcuda_run_state *state = &parser->state;
  rcuda_fields fields = rcuda_fields_of(line, rcuda_first_separator(line));
  rcuda_span name = rcuda_span_from(rcuda_take_field(&fields), strlen(RCUDA_SIDE_ROW_MARK));
  rcuda_table *table = find_side_table(state->run, rcuda_field_text(parser, name));
  if (!table) rcuda_complain(parser, "a row of a table that RCUDA_TABLE has declared");

  /* A tool that takes these lines for comments leaves them as they were written. */
  bool is_untouched = fields.separator == ',' && state->separator != ',';
  if (!table || (is_untouched && state->survey.is_counting)) return NULL;
  char decimal_mark = state->decimal_mark;
  if (is_untouched) state->decimal_mark = '.';
  bool is_read = read_fields(parser, table, table->n_columns, fields);
  state->decimal_mark = decimal_mark;
  return is_read && !state->survey.is_counting && check_side_row(parser, table) ? table : NULL;
}
