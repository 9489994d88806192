#include "base/array.h"
#include "log/columns.h"
#include "log/fields.h"
#include "log/number.h"
#include "log/parser.h"

#include <string.h>

/* Splits "# KEY value". */
static rcuda_span take_key(rcuda_span *line) {
  *line = rcuda_span_trim(rcuda_span_from(*line, line->text[0] == '#'));
  return rcuda_span_take_word(line);
}

bool rcuda_is_version_line(rcuda_span line) {
  if (line.text[0] != '#') return false;
  rcuda_span key = take_key(&line);
  return rcuda_span_is(key, "CUDA_PROFILE_LOG_VERSION") ||
         rcuda_span_is(key, "OPENCL_PROFILE_LOG_VERSION");
}

void rcuda_end_run(rcuda_parser *parser) {
  rcuda_run *run = rcuda_current_run(parser);
  if (!parser->state.has_column_line || (run->is_ours && !parser->state.ends_in_stop)) {
    run->is_cut = true;
  }
  if (run->is_cut && parser->log.cut_line == 0) parser->log.cut_line = parser->line_number;
}

rcuda_status rcuda_begin_run(rcuda_parser *parser, rcuda_error *err) {
  rcuda_log *log = &parser->log;
  if (log->n_runs > 0) rcuda_end_run(parser);
  if (!rcuda_reserve(&log->runs, &log->capacity, log->n_runs + 1, sizeof *log->runs)) {
    return rcuda_fail_memory(err);
  }
  log->runs[log->n_runs++] = (rcuda_run){.header = parser->preamble, .digest = RCUDA_HASH_SEED};
  parser->preamble = (rcuda_table){0};
  parser->state = (rcuda_run_state){0};
  return RCUDA_OK;
}

static rcuda_status keep_line(rcuda_parser *parser, rcuda_table *header, rcuda_span line,
                              rcuda_error *err) {
  if (header->n_columns == 0 && !rcuda_table_add_column(header, "line", RCUDA_TEXT)) {
    return rcuda_fail_memory(err);
  }
  rcuda_vector *lines = header->columns;
  lines->next.code = rcuda_dictionary_add(&parser->log.dictionary, line);
  lines->has_next = true;
  return lines->next.code >= 0 && rcuda_table_commit_row(header) ? RCUDA_OK
                                                                 : rcuda_fail_memory(err);
}

/* A copy that lives as long as the log, or NULL when memory runs out. */
static const char *keep_name(rcuda_parser *parser, rcuda_span name) {
  int32_t code = rcuda_dictionary_add(&parser->log.dictionary, name);
  return code < 0 ? NULL : parser->log.dictionary.words[code];
}

static rcuda_status add_column(rcuda_parser *parser, rcuda_table *table, rcuda_span name,
                               rcuda_type type, rcuda_error *err) {
  if (table->n_columns == RCUDA_MAX_COLUMNS) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "A table has more than the %d columns that a log may hold.\n"
                      "Check that the file is a profiler log.",
                      RCUDA_MAX_COLUMNS);
  }
  if (name.size == 0 || rcuda_table_column(table, name)) {
    char shown[80];
    rcuda_span_quote(name, shown, sizeof shown);
    return rcuda_fail(err, RCUDA_PARSE,
                      "The name of column %zu, '%s', is empty or repeats an earlier one.\n"
                      "Give each column its own name.",
                      table->n_columns + 1, shown);
  }
  const char *kept = keep_name(parser, name);
  return kept && rcuda_table_add_column(table, kept, type) ? RCUDA_OK : rcuda_fail_memory(err);
}

/* Reads "name:type,name:type". A name may hold colons of its own. */
static rcuda_status declare_columns(rcuda_parser *parser, rcuda_table *table, rcuda_span list,
                                    rcuda_error *err) {
  while (list.size > 0) {
    rcuda_span field = rcuda_span_trim(rcuda_span_take(&list, ','));
    const char *colon = memrchr(field.text, ':', field.size);
    rcuda_span name = {field.text, colon ? (size_t)(colon - field.text) : field.size};
    rcuda_type type = rcuda_type_named(rcuda_span_from(field, name.size + 1));
    RCUDA_TRY(add_column(parser, table, rcuda_field_text(parser, name), type, err));
  }
  return RCUDA_OK;
}

static rcuda_status declare_table(rcuda_parser *parser, rcuda_span declaration, rcuda_error *err) {
  rcuda_run *run = rcuda_current_run(parser);
  if (run->n_tables == RCUDA_MAX_TABLES) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "A run has more than the %d side tables that a log may hold.\n"
                      "Check that the file is a profiler log.",
                      RCUDA_MAX_TABLES);
  }
  rcuda_span field = rcuda_span_trim(rcuda_span_take(&declaration, ','));
  const char *name = keep_name(parser, rcuda_field_text(parser, field));
  if (!name ||
      !rcuda_reserve(&run->tables, &run->capacity, run->n_tables + 1, sizeof(rcuda_table))) {
    return rcuda_fail_memory(err);
  }
  for (size_t i = 0; i < run->n_tables; i++) {
    if (run->tables[i].name != name) continue;
    rcuda_note_damage(parser, "one declaration of each table");
    return RCUDA_OK;
  }
  rcuda_table *table = &run->tables[run->n_tables++];
  *table = (rcuda_table){.name = name};
  return declare_columns(parser, table, declaration, err);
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

static bool is_header_key(rcuda_span key) {
  static const char *const prefixes[] = {"CUDA_", "OPENCL_", "RCUDA_", "TIMESTAMPFACTOR",
                                         "NV_Warning"};
  for (size_t i = 0; i < RCUDA_COUNT(prefixes); i++) {
    if (rcuda_span_starts(key, prefixes[i])) return true;
  }
  return false;
}

static rcuda_status fail_on_separator(rcuda_error *err) {
  return rcuda_fail(err, RCUDA_PARSE,
                    "Its fields are separated by semicolons or tabs, as a spreadsheet saves them.\n"
                    "Use the original log, or save it with commas and decimal points.");
}

rcuda_status rcuda_parse_header_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_span value = line;
  rcuda_span key = take_key(&value);
  if (parser->line_is_unended && !rcuda_span_starts(key, "NV_Warning")) {
    rcuda_note_damage(parser, "a line end");
    return RCUDA_OK;
  }
  if (!is_header_key(key)) return RCUDA_OK;

  /* The driver prints its warnings before the version line of the run that they belong to. */
  if (parser->log.n_runs == 0 || (line.text[0] != '#' && parser->state.has_column_line)) {
    return keep_line(parser, &parser->preamble, line, err);
  }
  rcuda_run *run = rcuda_current_run(parser);
  parser->state.ends_in_stop = false;
  if (line.text[0] == '#' && line.text[line.size - 1] == ';') return fail_on_separator(err);
  if (rcuda_span_is(key, "RCUDA_LOG_VERSION")) {
    RCUDA_TRY(check_version(value, err));
    run->is_ours = true;
  } else if (rcuda_span_is(key, "RCUDA_TABLE")) {
    return declare_table(parser, value, err);
  } else if (rcuda_span_is(key, "RCUDA_COLUMNS") && run->operations.n_columns == 0) {
    return declare_columns(parser, &run->operations, value, err);
  }
  for (size_t i = 0; i < value.size; i++) {
    char letter = rcuda_ascii_lower(value.text[i]);
    run->digest = rcuda_hash(run->digest, &letter, 1);
  }
  return keep_line(parser, &run->header, rcuda_field_text(parser, line), err);
}

static rcuda_status name_old_columns(rcuda_parser *parser, rcuda_table *table, rcuda_span line,
                                     rcuda_error *err) {
  while (line.size > 0) {
    rcuda_span name = rcuda_span_trim(rcuda_span_take(&line, ','));
    const rcuda_column *known = rcuda_find_column(name);
    RCUDA_TRY(known ? add_column(parser, table, rcuda_span_of(known->name), known->type, err)
                    : add_column(parser, table, name, RCUDA_DOUBLE, err));
  }
  return RCUDA_OK;
}

static bool names_declared_columns(rcuda_parser *parser, const rcuda_table *table,
                                   rcuda_span line) {
  for (size_t i = 0; i < table->n_columns; i++) {
    rcuda_span name = rcuda_field_text(parser, rcuda_span_trim(rcuda_span_take(&line, ',')));
    if (!rcuda_span_is(name, table->columns[i].name)) return false;
  }
  return line.size == 0;
}

rcuda_status rcuda_parse_column_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_run *run = rcuda_current_run(parser);
  rcuda_table *table = &run->operations;
  if (!memchr(line.text, ',', line.size) && memchr(line.text, ';', line.size)) {
    return fail_on_separator(err);
  }
  if (memchr(line.text, '\t', line.size) && !memchr(line.text, ',', line.size)) {
    return fail_on_separator(err);
  }
  if (!run->is_ours) RCUDA_TRY(name_old_columns(parser, table, line, err));

  rcuda_run_state *state = &parser->state;
  state->method = rcuda_table_column(table, rcuda_span_of("method"));
  state->gputime = rcuda_table_column(table, rcuda_span_of("gputime"));
  state->cputime = rcuda_table_column(table, rcuda_span_of("cputime"));
  state->occupancy = rcuda_table_column(table, rcuda_span_of("occupancy"));
  state->id = rcuda_table_column(table, rcuda_span_of("id"));
  bool is_whole = state->method && state->gputime &&
                  (!run->is_ours || (state->id && names_declared_columns(parser, table, line)));
  if (is_whole || parser->line_is_unended) {
    state->has_column_line = is_whole;
    return RCUDA_OK;
  }
  return rcuda_fail(err, RCUDA_PARSE,
                    "Expected the line of column names, %s.\n"
                    "Restore that line, or use the log as the profiler wrote it.",
                    run->is_ours ? "as RCUDA_COLUMNS declares them"
                                 : "with 'method' and 'gputime' among them");
}
