/* Reads one value, or says what became of it. */
#include "log/parser.h"
#include "log/spreadsheet.h"

#include <math.h>

bool rcuda_fits_type(rcuda_type type, double number) {
  if (type == RCUDA_DOUBLE) return true;
  if (type == RCUDA_LOGICAL) return number == 0 || number == 1;
  return number == trunc(number) && fabs(number) <= INT32_MAX;
}

/* Ends the complaint about a value, if it shows a spreadsheet's hand. */
static const char *cause_of(const rcuda_parser *parser, rcuda_type type, rcuda_span field) {
  if (rcuda_is_error_cell(field)) return ", a spreadsheet's error mark. Use the original log";
  double number;
  char mark = parser->state.decimal_mark;
  rcuda_reading usual = rcuda_parse_local_number(field, mark, &number);
  rcuda_reading other = rcuda_parse_local_number(field, mark == '.' ? ',' : '.', &number);
  if (type == RCUDA_HEX) {
    return usual || other ? ": a spreadsheet took it for a number. Use the original log" : "";
  }
  if (usual == RCUDA_GROUPED_WHOLE || (!usual && other == RCUDA_GROUPED_WHOLE)) {
    return ": a spreadsheet may have taken its decimal mark for a thousands separator. Use the "
           "original log";
  }
  if (!usual && other) {
    return mark == '.' ? ", with a decimal comma among decimal points. Use one or the other"
                       : ", with a decimal point among decimal commas. Use one or the other";
  }
  return rcuda_is_date_cell(field) ? ": a spreadsheet took it for a date. Use the original log"
                                   : "";
}

static bool reject_value(rcuda_parser *parser, const rcuda_vector *column, rcuda_span field) {
  static const char *const expected[] = {
      [RCUDA_DOUBLE] = "a number",
      [RCUDA_INTEGER] = "a whole number",
      [RCUDA_LOGICAL] = "0 or 1",
      [RCUDA_HEX] = "16 hexadecimal digits",
  };
  char name[48];
  char found[48];
  rcuda_span_quote(rcuda_span_of(column->name), name, sizeof name);
  rcuda_span_quote(field, found, sizeof found);
  return rcuda_complain(parser, "%s for '%s', but found '%s'%s", expected[column->type], name,
                        found, cause_of(parser, column->type, field));
}

static bool read_timestamp(rcuda_parser *parser, rcuda_span field, double *offset_ns) {
  /* Both profilers write 16 digits; fewer means that a spreadsheet took it for a number. */
  uint64_t stamp;
  if (field.size != 16 || !rcuda_parse_hex(field, &stamp)) return false;
  rcuda_run_state *state = &parser->state;
  if (!state->has_hex_base && !rcuda_current_run(parser)->is_ours) state->hex_base = stamp;
  state->has_hex_base = true;
  *offset_ns = (double)(int64_t)(stamp - state->hex_base);
  return true;
}

static bool read_number(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  if (column->type == RCUDA_HEX) return read_timestamp(parser, field, &column->next.number);
  double number;
  rcuda_reading reading = rcuda_parse_local_number(field, parser->state.decimal_mark, &number);
  if (!reading || (reading == RCUDA_GROUPED_WHOLE && !parser->state.groups_thousands) ||
      !rcuda_fits_type(column->type, number)) {
    return false;
  }
  if (rcuda_is_rounded_cell(field)) {
    char shown[48];
    rcuda_span_quote(field, shown, sizeof shown);
    rcuda_note_flaw(&parser->log.rounded, parser->line_number, shown);
  }
  if (column->type == RCUDA_DOUBLE) {
    column->next.number = number;
  } else {
    column->next.code = (int32_t)number;
  }
  return true;
}

/* A column of notes may be empty until long after the survey. */
static bool becomes_text(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  if (!column->is_guessed || parser->line_is_unended || rcuda_is_error_cell(field)) return false;
  if (!parser->state.gputime->has_next && column > parser->state.gputime) return false;
  column->is_guessed = false;
  return rcuda_table_make_text(&rcuda_current_run(parser)->operations, column);
}

bool rcuda_read_value(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  if (field.size == 0) return true;
  if (parser->survey.is_counting) {
    rcuda_count_value(parser, column, field);
    return true;
  }
  if (rcuda_current_run(parser)->is_frame && rcuda_span_equals(field, "NA")) return true;
  if (column->type != RCUDA_TEXT && !read_number(parser, column, field)) {
    if (rcuda_span_equals(field, "NA")) return true;
    if (!becomes_text(parser, column, field)) return reject_value(parser, column, field);
  }
  if (column->type == RCUDA_TEXT) column->next.text = rcuda_field_text(parser, field);
  column->has_next = true;
  return true;
}
