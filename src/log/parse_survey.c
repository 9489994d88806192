#include "log/parse_survey.h"

#include "base/array.h"
#include "log/parse_rows.h"
#include "log/parse_strays.h"

rcuda_status rcuda_hold_line(rcuda_parser *parser, rcuda_error *err) {
  const rcuda_line *line = &parser->line;
  size_t size = parser->held_size + sizeof *line + line->text.size;
  if (!rcuda_reserve(&parser->held, &parser->held_capacity, size, 1)) return rcuda_fail_memory(err);
  char *text = mempcpy(parser->held + parser->held_size, line, sizeof *line);
  memcpy(text, line->text.text, line->text.size);
  parser->held_size = size;
  return RCUDA_OK;
}

bool rcuda_recall_line(rcuda_parser *parser, size_t *offset) {
  if (*offset == parser->held_size) return false;
  rcuda_line *line = memcpy(&parser->line, parser->held + *offset, sizeof *line);
  line->text.text = parser->held + *offset + sizeof *line;
  *offset += sizeof *line + line->text.size;
  return true;
}

static void count_line(rcuda_parser *parser, rcuda_span line) {
  rcuda_span plain = rcuda_as_first_written(parser, line);
  if (parser->line.is_unended || plain.size == 0) return;
  if (rcuda_span_starts(plain, RCUDA_SIDE_ROW_MARK)) {
    rcuda_read_side_row(parser, line);
  } else if (plain.text[0] != '#' && rcuda_looks_like_row(parser, line)) {
    rcuda_read_operation(parser, line);
  }
}

static rcuda_status settle_decimal_mark(rcuda_parser *parser, rcuda_error *err) {
  rcuda_run_state *state = &parser->state;
  const size_t *clues = state->survey.clues, *times = state->survey.gputime_clues;
  /* The profiler gives every time three decimals, until a spreadsheet trims them. */
  rcuda_style style = times[RCUDA_NO_MARK] == 0 ? RCUDA_DECIMALS : RCUDA_ANY_STYLE;
  parser->line.number = state->survey.first_doubt_line;
  RCUDA_TRY(rcuda_settle_mark(clues, style, state->separator, state->survey.first_doubt,
                              &state->decimal_mark, err));
  /* Between commas, one odd cell does not outweigh times that are as the profiler spells them. */
  if (state->separator == ',' && times[RCUDA_ONLY_POINT] + times[RCUDA_DOUBTFUL_POINT] >
                                     times[RCUDA_ONLY_COMMA] + times[RCUDA_DOUBTFUL_COMMA]) {
    state->decimal_mark = '.';
  }
  size_t against = clues[state->decimal_mark == '.' ? RCUDA_ONLY_COMMA : RCUDA_ONLY_POINT];
  state->groups_thousands = against == 0 && clues[RCUDA_ONLY_POINT] + clues[RCUDA_ONLY_COMMA] > 0;
  return RCUDA_OK;
}

rcuda_status rcuda_settle_survey(rcuda_parser *parser, rcuda_error *err) {
  rcuda_run_state *state = &parser->state;
  state->survey.is_counting = state->survey.is_settled = true;
  for (size_t offset = 0; rcuda_recall_line(parser, &offset);)
    count_line(parser, parser->line.text);
  state->survey.is_counting = state->has_pair_rows = state->ends_in_stop = false;

  rcuda_table *table = &state->run->operations;
  for (rcuda_vector *column = table->columns; column < table->columns + table->n_columns;
       column++) {
    if (column->text_votes > 0) rcuda_table_make_text(table, column);
    if (column->text_votes != 0) column->is_guessed = false;
  }
  return settle_decimal_mark(parser, err);
}
