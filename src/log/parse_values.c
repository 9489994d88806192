#include "log/parse_values.h"

#include <math.h>

static rcuda_reading read_as(rcuda_type type, rcuda_span field, char mark, double *number) {
  rcuda_reading reading = rcuda_parse_local_number(field, mark, 3, number);
  if (!reading || type == RCUDA_DOUBLE) return reading;
  bool fits = type == RCUDA_LOGICAL ? *number == 0 || *number == 1
                                    : *number == trunc(*number) && fabs(*number) <= INT32_MAX;
  return fits ? reading : RCUDA_NO_NUMBER;
}

static void count_clue(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  bool reads[2];
  for (int i = 0; i < 2; i++) {
    double number;
    reads[i] = read_as(column->type, field, ".,"[i], &number) &&
               (column != parser->state.occupancy || number <= 1);
  }
  if (column->is_guessed && !rcuda_is_error_cell(field) && !rcuda_span_equals(field, "NA")) {
    column->text_votes += reads[0] || reads[1] ? -1 : 1;
  }
  if (!reads[0] && !reads[1]) return;

  rcuda_survey *survey = &parser->state.survey;
  rcuda_clue clue = rcuda_clue_in(field, reads[0], reads[1]);
  survey->clues[clue]++;
  survey->gputime_clues[clue] += column == parser->state.gputime;
  if (clue >= RCUDA_DOUBTFUL_POINT && survey->first_doubt_line == 0) {
    survey->first_doubt_line = parser->line.number;
    rcuda_span_quote(field, survey->first_doubt, sizeof survey->first_doubt);
  }
}

/* The end of the complaint about a value that a spreadsheet has changed, or "". */
static const char *cause_of(rcuda_type type, rcuda_span field, char mark) {
  double number;
  rcuda_reading usual = read_as(RCUDA_DOUBLE, field, mark, &number);
  rcuda_reading other = read_as(RCUDA_DOUBLE, field, mark == '.' ? ',' : '.', &number);
  if (!usual && !other) return rcuda_spreadsheet_damage(field);
  if (type == RCUDA_HEX) return ": a spreadsheet took it for a number. Use the original log";
  if ((usual ? usual : other) == RCUDA_GROUPED_WHOLE) {
    return ": a spreadsheet may have taken its decimal mark for a thousands separator. Use the "
           "original log";
  }
  if (usual) return "";
  return mark == '.' ? ", with a decimal comma among decimal points. Use one or the other"
                     : ", with a decimal point among decimal commas. Use one or the other";
}

static bool reject_value(rcuda_parser *parser, const rcuda_vector *column, rcuda_span field) {
  static const char *const expected[] = {
      [RCUDA_DOUBLE] = "a number",
      [RCUDA_INTEGER] = "a whole number",
      [RCUDA_LOGICAL] = "0 or 1",
      [RCUDA_HEX] = "16 hexadecimal digits",
  };
  char name[48], found[48];
  rcuda_span_quote(rcuda_span_of(column->name), name, sizeof name);
  rcuda_span_quote(field, found, sizeof found);
  return rcuda_complain(parser, "%s for '%s', but found '%s'%s", expected[column->type], name,
                        found, cause_of(column->type, field, parser->state.decimal_mark));
}

static bool read_timestamp(rcuda_run_state *state, rcuda_span field, double *offset_ns) {
  /* Both profilers write 16 digits; fewer means that a spreadsheet took it for a number. */
  uint64_t stamp;
  if (field.size != 16 || !rcuda_parse_hex(field, &stamp)) return false;
  if (!state->has_hex_base && !state->run->is_ours) state->hex_base = stamp;
  state->has_hex_base = true;
  *offset_ns = (double)(int64_t)(stamp - state->hex_base);
  return true;
}

static bool read_number(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  rcuda_run_state *state = &parser->state;
  double *number = &column->next.number;
  if (column->type == RCUDA_HEX) return read_timestamp(state, field, number);
  rcuda_reading reading = read_as(column->type, field, state->decimal_mark, number);
  if (!reading || (reading == RCUDA_GROUPED_WHOLE && !state->groups_thousands)) return false;
  if (rcuda_is_rounded_cell(field) && (column->type == RCUDA_DOUBLE || *number >= 1000)) {
    char shown[48];
    rcuda_span_quote(field, shown, sizeof shown);
    rcuda_note_flaw(&parser->log.rounded, parser->line.number, shown);
  }
  if (column->type != RCUDA_DOUBLE) column->next.code = (int32_t)column->next.number;
  return true;
}

/* A column of notes may be empty until long after the survey. */
static bool becomes_text(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  if (!column->is_guessed || parser->line.is_unended || rcuda_is_error_cell(field)) return false;
  if (!parser->state.gputime->has_next && column > parser->state.gputime) return false;
  column->is_guessed = false;
  return rcuda_table_make_text(&parser->state.run->operations, column);
}

bool rcuda_read_value(rcuda_parser *parser, rcuda_vector *column, rcuda_span field) {
  if (field.size == 0) return true;
  if (parser->state.survey.is_counting) {
    if (column->type != RCUDA_TEXT && column->type != RCUDA_HEX) count_clue(parser, column, field);
    return true;
  }
  if (parser->state.run->is_data_frame && rcuda_span_equals(field, "NA")) return true;
  if (column->type != RCUDA_TEXT && !read_number(parser, column, field)) {
    if (rcuda_span_equals(field, "NA")) return true;
    if (!becomes_text(parser, column, field)) return reject_value(parser, column, field);
  }
  if (column->type == RCUDA_TEXT) column->next.text = rcuda_field_text(parser, field);
  column->has_next = true;
  return true;
}
