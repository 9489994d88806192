#include "log/parse_columns.h"

#include "base/array.h"
#include "log/columns.h"
#include "log/counter_names.h"
#include "log/fields.h"

enum { CELLS_PER_COLUMN = 16 };

/* A copy that lives as long as the log, or NULL when memory runs out. */
static const char *keep_name(rcuda_parser *parser, rcuda_span name) {
  int32_t code = rcuda_dictionary_add(&parser->log.names, name);
  return code < 0 ? NULL : parser->log.names.words[code];
}

/* It lasts until the next field's text is asked for. */
static rcuda_span name_in(rcuda_parser *parser, rcuda_span field, bool is_recased) {
  rcuda_span name = rcuda_field_text(parser, field);
  for (size_t i = 0; is_recased && i < name.size; i++)
    parser->scratch[i] = rcuda_ascii_lower(name.text[i]);
  return is_recased ? (rcuda_span){parser->scratch, name.size} : name;
}

rcuda_status rcuda_check_width(size_t n_columns, rcuda_error *err) {
  if (n_columns <= RCUDA_MAX_COLUMNS) return RCUDA_OK;
  return rcuda_fail(err, RCUDA_LIMIT,
                    "A table has more than the %d columns that a log may hold.\n"
                    "Check that the file is a profiler log.",
                    RCUDA_MAX_COLUMNS);
}

static rcuda_status add_column(rcuda_parser *parser, rcuda_table *table, rcuda_span name,
                               rcuda_type type, rcuda_error *err) {
  RCUDA_TRY(rcuda_check_width(table->n_columns + 1, err));
  RCUDA_TRY(rcuda_count_cells(parser, CELLS_PER_COLUMN + table->n_columns / 32, err));
  const char *kept = keep_name(parser, name);
  if (!kept) return rcuda_fail_memory(err);
  bool is_new = name.size > 0;
  for (size_t i = 0; is_new && i < table->n_columns; i++)
    is_new = table->columns[i].name != kept;
  if (is_new) return rcuda_table_add_column(table, kept, type) ? RCUDA_OK : rcuda_fail_memory(err);
  char shown[80];
  rcuda_span_quote(name, shown, sizeof shown);
  return rcuda_fail(err, RCUDA_PARSE,
                    "The name of column %zu, '%s', is empty or repeats an earlier one.\n"
                    "Give each column its own name.",
                    table->n_columns + 1, shown);
}

/* Leaves *table NULL if the run has one of that name. */
static rcuda_status add_side_table(rcuda_parser *parser, rcuda_span name, rcuda_table **table,
                                   rcuda_error *err) {
  rcuda_run *run = parser->state.run;
  if (run->n_tables == RCUDA_MAX_TABLES) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "A run has more than the %d side tables that a log may hold.\n"
                      "Check that the file is a profiler log.",
                      RCUDA_MAX_TABLES);
  }
  const char *kept = keep_name(parser, name);
  if (!kept || !rcuda_reserve(&run->tables, &run->capacity, run->n_tables + 1, sizeof **table)) {
    return rcuda_fail_memory(err);
  }
  for (size_t i = 0; i < run->n_tables; i++) {
    if (run->tables[i].name != kept) continue;
    return rcuda_leave_out_line(parser, "one declaration of each table");
  }
  *table = &run->tables[run->n_tables++];
  **table = (rcuda_table){.name = kept};
  return RCUDA_OK;
}

/* The list is "name:type,name:type", after a side table's name. A name may hold colons. */
rcuda_status rcuda_declare(rcuda_parser *parser, bool is_side_table, rcuda_span list,
                           bool is_recased, rcuda_error *err) {
  const char *colon = memrchr(list.text, ':', list.size);
  if (colon && colon + 1 < list.text + list.size)
    is_recased |= colon[1] != rcuda_ascii_lower(colon[1]);
  rcuda_fields fields = rcuda_fields_of(list, rcuda_first_separator(list));
  rcuda_table *table = is_side_table ? NULL : &parser->state.run->operations;
  if (is_side_table) {
    rcuda_span name = name_in(parser, rcuda_take_field(&fields), is_recased);
    RCUDA_TRY(add_side_table(parser, name, &table, err));
  } else {
    parser->state.separator = fields.separator;
  }
  while (table && fields.rest.size > 0) {
    rcuda_span field = rcuda_take_field(&fields);
    colon = memrchr(field.text, ':', field.size);
    rcuda_span name = {field.text, colon ? (size_t)(colon - field.text) : field.size};
    rcuda_type type = rcuda_type_named(rcuda_span_from(field, name.size + 1));
    const rcuda_column *known = is_recased && !is_side_table ? rcuda_find_column(name) : NULL;
    name = known ? rcuda_span_of(known->name) : name_in(parser, name, is_recased);
    RCUDA_TRY(add_column(parser, table, name, type, err));
  }
  return RCUDA_OK;
}

/* The field that names this column in any spelling, or an empty one. */
static rcuda_span find_name(rcuda_fields names, const char *wanted) {
  while (!names.ended) {
    rcuda_span name = rcuda_take_field(&names);
    if (name.size == 0 || rcuda_ascii_lower(name.text[0]) != wanted[0]) continue;
    if (rcuda_names_column(name, wanted)) return name;
  }
  return (rcuda_span){"", 0};
}

char rcuda_column_line_separator(rcuda_span line) {
  rcuda_fields names = rcuda_fields_of(line, rcuda_separator_of(line, 2));
  bool has_both = find_name(names, "method").size > 0 && find_name(names, "gputime").size > 0;
  return (char)(has_both ? names.separator : 0);
}

/* write.csv() begins each row with its number, under an empty name. */
static rcuda_fields without_row_name(rcuda_span line, char separator) {
  rcuda_fields names = rcuda_fields_of(line, separator), rest = names;
  return rcuda_take_field(&rest).size == 0 ? rest : names;
}

/* Moves past the names, if they are those of the first `count` columns. */
static bool take_names(rcuda_parser *parser, rcuda_fields *names, size_t count) {
  for (size_t i = 0; i < count; i++) {
    rcuda_span name = rcuda_field_text(parser, rcuda_take_field(names));
    if (!rcuda_names_column(name, parser->state.run->operations.columns[i].name)) return false;
  }
  return true;
}

bool rcuda_repeats_column_line(rcuda_parser *parser, rcuda_span line) {
  rcuda_fields names = without_row_name(line, parser->state.separator);
  return take_names(parser, &names, parser->state.n_fields) && rcuda_count_filled(names) == 0;
}

/* A profile has these as text, whatever their values look like. */
static bool is_text_in_profile(rcuda_span name) {
  static const char *const names[] = {"name", "run", "srcfile", "rfunction", "range", "libcall"};
  for (size_t i = 0; i < RCUDA_COUNT(names); i++) {
    if (rcuda_span_is(name, names[i])) return true;
  }
  return false;
}

static rcuda_status add_undeclared_columns(rcuda_parser *parser, rcuda_fields names,
                                           rcuda_error *err) {
  rcuda_run *run = parser->state.run;
  rcuda_table *table = &run->operations;
  rcuda_span method = find_name(names, "method");
  while (!names.ended) {
    rcuda_span name = rcuda_take_field(&names);
    const rcuda_column *known = rcuda_find_column(name);
    if (name.size == 0 && rcuda_count_filled(names) == 0) break;
    if (known) {
      rcuda_type type = run->is_data_frame && known->type == RCUDA_HEX ? RCUDA_DOUBLE : known->type;
      RCUDA_TRY(add_column(parser, table, rcuda_span_of(known->name), type, err));
    } else if (names.ended && parser->line.is_unended) {
      run->is_cut = true;
    } else {
      bool is_counter = rcuda_is_counter(name);
      bool is_recased = rcuda_span_equals(method, "METHOD") ||
                        (is_counter && !rcuda_span_equals(method, "method"));
      bool is_text = run->is_data_frame && is_text_in_profile(name);
      name = name_in(parser, name, is_recased);
      RCUDA_TRY(add_column(parser, table, name, is_text ? RCUDA_TEXT : RCUDA_DOUBLE, err));
      table->columns[table->n_columns - 1].is_guessed =
          (!is_counter || run->is_data_frame) && !is_text;
    }
  }
  return RCUDA_OK;
}

rcuda_status rcuda_parse_column_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_run_state *state = &parser->state;
  rcuda_run *run = state->run;
  rcuda_table *table = &run->operations;
  state->separator = rcuda_column_line_separator(line);
  rcuda_fields names = without_row_name(line, state->separator);
  state->has_row_names = names.rest.text != line.text;
  run->is_data_frame =
      !run->is_ours && find_name(names, "run").size > 0 && find_name(names, "id").size > 0;
  /* An old log declares no columns. After those that ours declares, a user may have added some. */
  state->n_declared = table->n_columns;
  bool is_as_declared = take_names(parser, &names, state->n_declared) &&
                        (!run->is_ours || rcuda_table_column(table, "id"));
  if (is_as_declared) RCUDA_TRY(add_undeclared_columns(parser, names, err));
  state->n_fields = table->n_columns;

  /* An old log's ids count its rows, so they must be written down before any row is dropped. */
  bool needs_ids = parser->has_window && !run->is_ours && !rcuda_table_column(table, "id");
  if (needs_ids) RCUDA_TRY(add_column(parser, table, rcuda_span_of("id"), RCUDA_INTEGER, err));

  state->method = rcuda_table_column(table, "method");
  state->gputime = rcuda_table_column(table, "gputime");
  state->cputime = rcuda_table_column(table, "cputime");
  state->occupancy = rcuda_table_column(table, "occupancy");
  if (run->is_ours || run->is_data_frame || needs_ids) state->id = rcuda_table_column(table, "id");
  state->has_column_line = is_as_declared && state->method && state->gputime;
  if (!state->has_column_line) {
    if (parser->line.is_unended) return RCUDA_OK;
    return rcuda_fail(err, RCUDA_PARSE,
                      "Expected the line of column names, as RCUDA_COLUMNS declares them.\n"
                      "Restore that line, or use the log as the profiler wrote it.");
  }
  for (size_t i = 0; i < state->n_early_rows; i++)
    rcuda_note_flaw(&parser->log.damaged, state->first_early_row,
                    "the column names before any row");
  return RCUDA_OK;
}
