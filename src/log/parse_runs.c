#include "log/parse_runs.h"

#include "base/array.h"

enum { MAX_RUNS = 1 << 16, MAX_WORDS = 1 << 24 };

static rcuda_status trim_run(rcuda_parser *parser, rcuda_error *err) {
  rcuda_log *log = &parser->log;
  rcuda_run_state *state = &parser->state;
  RCUDA_TRY(rcuda_trim_run(state->run, &log->words, parser->window, &state->trimming, err));
  if (log->words.n_words < 2 * parser->n_live_words + parser->window.margin_rows) return RCUDA_OK;
  RCUDA_TRY(rcuda_drop_unused_words(log, &parser->preamble, err));
  parser->n_live_words = log->words.n_words;
  return RCUDA_OK;
}

rcuda_status rcuda_store_row(rcuda_parser *parser, rcuda_table *table, rcuda_error *err) {
  RCUDA_TRY(rcuda_count_cells(parser, table->n_columns, err));
  if (!rcuda_table_commit_row(table, &parser->log.words)) return rcuda_fail_memory(err);
  if (parser->log.words.n_words > MAX_WORDS || table->n_rows == INT32_MAX) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "It has more than the %d different texts or the %d rows that can be held.\n"
                      "Read a part of it, with `from` and `to`.",
                      MAX_WORDS, INT32_MAX);
  }
  /* Waiting until the rows have doubled keeps the work of trimming linear. */
  rcuda_trimming *trimming = &parser->state.trimming;
  bool is_due = parser->has_window && ++trimming->n_added > parser->window.margin_rows &&
                trimming->n_added > trimming->n_kept;
  return is_due ? trim_run(parser, err) : RCUDA_OK;
}

rcuda_status rcuda_end_run(rcuda_parser *parser, rcuda_error *err) {
  rcuda_run_state *state = &parser->state;
  rcuda_run *run = state->run;
  if (!state->has_column_line && state->n_early_rows > 0) {
    parser->line.number = state->first_early_row;
    return rcuda_fail(err, RCUDA_PARSE,
                      "Expected the line of column names, with 'method' and 'gputime' among them.\n"
                      "Restore that line, or use the log as the profiler wrote it.");
  }
  if (!state->has_column_line || (run->is_ours && !state->ends_in_stop)) run->is_cut = true;
  if (run->is_cut && parser->log.cut_line == 0) parser->log.cut_line = parser->line.number;
  state->trimming.is_last = true;
  return parser->has_window ? trim_run(parser, err) : RCUDA_OK;
}

rcuda_status rcuda_begin_run(rcuda_parser *parser, rcuda_error *err) {
  rcuda_log *log = &parser->log;
  rcuda_run *run = parser->state.run;
  if (run && !parser->state.has_version_line && run->n_operations == 0 && !run->tables) {
    /* Column names with neither a header nor rows were only a title. */
    rcuda_table_clear(&run->operations);
    rcuda_table_clear(&run->header);
    log->n_runs--;
  } else if (run) {
    RCUDA_TRY(rcuda_end_run(parser, err));
  }
  if (log->n_runs == MAX_RUNS) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "It has more than the %d runs that a log may hold.\nSplit the file.",
                      MAX_RUNS);
  }
  if (!rcuda_reserve(&log->runs, &log->capacity, log->n_runs + 1, sizeof *log->runs)) {
    return rcuda_fail_memory(err);
  }
  run = &log->runs[log->n_runs++];
  *run = (rcuda_run){.header = parser->preamble, .digest = RCUDA_HASH_SEED};
  parser->preamble = (rcuda_table){0};
  parser->state = (rcuda_run_state){.run = run, .separator = ',', .decimal_mark = '.'};
  rcuda_dictionary_clear(&parser->keys.spellings);
  return RCUDA_OK;
}
