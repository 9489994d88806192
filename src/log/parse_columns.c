/* Reads the declarations of tables, and the line of column names. */
#include "base/array.h"
#include "log/columns.h"
#include "log/counter_names.h"
#include "log/parser.h"

enum { CELLS_PER_COLUMN = 16 };

static const char separators[] = ",;\t";

/* A copy that lives as long as the log, or NULL when memory runs out. */
static const char *keep_name(rcuda_parser *parser, rcuda_span name) {
  int32_t code = rcuda_dictionary_add(&parser->log.names, name);
  return code < 0 ? NULL : parser->log.names.words[code];
}

static rcuda_status fail_as_too_wide(rcuda_error *err) {
  return rcuda_fail(err, RCUDA_LIMIT,
                    "A table has more than the %d columns that a log may hold.\n"
                    "Check that the file is a profiler log.",
                    RCUDA_MAX_COLUMNS);
}

static rcuda_status add_column(rcuda_parser *parser, rcuda_table *table, rcuda_span name,
                               rcuda_type type, rcuda_error *err) {
  if (table->n_columns == RCUDA_MAX_COLUMNS) return fail_as_too_wide(err);
  RCUDA_TRY(rcuda_spend_cells(parser, CELLS_PER_COLUMN + table->n_columns / 32, err));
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

/* People write "Grid Size X" for gridsizeX. */
static const rcuda_column *find_column(rcuda_span name) {
  char joined[32];
  size_t size = 0;
  for (size_t i = 0; i < name.size; i++) {
    if (size == sizeof joined) return NULL;
    if (name.text[i] != ' ') joined[size++] = name.text[i];
  }
  return rcuda_find_column((rcuda_span){joined, size});
}

/* Lasts until the next field's text is asked for. */
static rcuda_span in_lower_case(rcuda_parser *parser, rcuda_span name) {
  memmove(parser->scratch, name.text, name.size);
  for (size_t i = 0; i < name.size; i++)
    parser->scratch[i] = rcuda_ascii_lower(parser->scratch[i]);
  return (rcuda_span){parser->scratch, name.size};
}

/* Names are escaped, so the first of these is the line's own. */
char rcuda_separator_after_name(rcuda_span line) {
  for (size_t i = 0; i < line.size; i++) {
    if (line.text[i] == ',' || line.text[i] == ';' || line.text[i] == '\t') return line.text[i];
  }
  return ',';
}

static bool has_recased_type(rcuda_span list) {
  const char *colon = memrchr(list.text, ':', list.size);
  return colon && colon + 1 < list.text + list.size && colon[1] != rcuda_ascii_lower(colon[1]);
}

/* Reads "name:type,name:type". A name may hold colons of its own. Its letter case counts, unless
 * the line shows that someone has changed it. */
static rcuda_status declare(rcuda_parser *parser, rcuda_table *table, rcuda_span list,
                            bool is_recased, rcuda_error *err) {
  char separator = rcuda_separator_after_name(list);
  while (list.size > 0) {
    rcuda_span field = rcuda_span_trim(rcuda_span_take(&list, separator));
    const char *colon = memrchr(field.text, ':', field.size);
    rcuda_span name = {field.text, colon ? (size_t)(colon - field.text) : field.size};
    rcuda_type type = rcuda_type_named(rcuda_span_from(field, name.size + 1));
    name = rcuda_field_text(parser, name);
    if (is_recased) {
      const rcuda_column *known = table->name ? NULL : rcuda_find_column(name);
      name = known ? rcuda_span_of(known->name) : in_lower_case(parser, name);
    }
    RCUDA_TRY(add_column(parser, table, name, type, err));
  }
  return RCUDA_OK;
}

rcuda_status rcuda_declare_columns(rcuda_parser *parser, rcuda_span list, bool is_recased,
                                   rcuda_error *err) {
  parser->state.separator = rcuda_separator_after_name(list);
  return declare(parser, &rcuda_current_run(parser)->operations, list,
                 is_recased || has_recased_type(list), err);
}

rcuda_status rcuda_declare_table(rcuda_parser *parser, rcuda_span list, bool is_recased,
                                 rcuda_error *err) {
  rcuda_run *run = rcuda_current_run(parser);
  if (run->n_tables == RCUDA_MAX_TABLES) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "A run has more than the %d side tables that a log may hold.\n"
                      "Check that the file is a profiler log.",
                      RCUDA_MAX_TABLES);
  }
  is_recased = is_recased || has_recased_type(list);
  rcuda_span field = rcuda_span_trim(rcuda_span_take(&list, rcuda_separator_after_name(list)));
  field = rcuda_field_text(parser, field);
  const char *name = keep_name(parser, is_recased ? in_lower_case(parser, field) : field);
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
  return declare(parser, table, list, is_recased, err);
}

/* write.csv() begins each row with its number, under an empty name. */
static bool begins_unnamed(rcuda_span line, char separator) {
  rcuda_fields names = rcuda_fields_of(line, separator);
  rcuda_span first;
  return rcuda_next_field(&names, &first) && first.size == 0;
}

static rcuda_fields names_in(rcuda_span line, char separator) {
  rcuda_fields names = rcuda_fields_of(rcuda_without_padding(line, separator), separator);
  if (begins_unnamed(line, separator)) rcuda_next_field(&names, &(rcuda_span){0});
  return names;
}

/* The field that names a known column, or an empty one. */
static rcuda_span find_name(rcuda_fields names, rcuda_known_column column) {
  const rcuda_column *wanted = &rcuda_known_columns[column];
  for (rcuda_span name; rcuda_next_field(&names, &name);) {
    bool may_be = name.size > 0 && rcuda_ascii_lower(name.text[0]) == wanted->name[0];
    if (may_be && find_column(name) == wanted) return name;
  }
  return (rcuda_span){"", 0};
}

char rcuda_column_line_separator(rcuda_span line) {
  for (const char *separator = separators; *separator; separator++) {
    if (!rcuda_span_has(line, *separator)) continue;
    rcuda_fields names = rcuda_fields_of(line, *separator);
    if (find_name(names, RCUDA_COL_METHOD).size > 0 &&
        find_name(names, RCUDA_COL_GPUTIME).size > 0) {
      return *separator;
    }
  }
  return 0;
}

/* Moves past the names, if they are those of the first `count` columns. */
static bool take_names(rcuda_parser *parser, rcuda_fields *names, size_t count) {
  const rcuda_table *table = &rcuda_current_run(parser)->operations;
  for (size_t i = 0; i < count; i++) {
    rcuda_span name;
    if (!rcuda_next_field(names, &name)) return false;
    if (rcuda_span_is(rcuda_field_text(parser, name), table->columns[i].name)) continue;
    const rcuda_column *known = find_column(name);
    if (!known || strcmp(known->name, table->columns[i].name) != 0) return false;
  }
  return true;
}

bool rcuda_repeats_column_line(rcuda_parser *parser, rcuda_span line) {
  rcuda_fields names = names_in(line, parser->state.separator);
  return take_names(parser, &names, parser->state.n_fields) && names.ended;
}

static bool has_name(rcuda_fields names, const char *wanted) {
  for (rcuda_span name; rcuda_next_field(&names, &name);) {
    if (rcuda_span_is(name, wanted)) return true;
  }
  return false;
}

/* A profile has these as text, whatever their values look like. */
static bool is_text_in_frame(rcuda_span name) {
  static const char *const names[] = {"name", "run", "srcfile", "rfunction", "range", "libcall"};
  for (size_t i = 0; i < RCUDA_COUNT(names); i++) {
    if (rcuda_span_is(name, names[i])) return true;
  }
  return false;
}

static rcuda_status add_undeclared_columns(rcuda_parser *parser, rcuda_fields names,
                                           rcuda_error *err) {
  rcuda_run *run = rcuda_current_run(parser);
  rcuda_table *table = &run->operations;
  rcuda_span method = find_name(names, RCUDA_COL_METHOD);
  for (rcuda_span name; rcuda_next_field(&names, &name);) {
    const rcuda_column *known = find_column(name);
    if (known) {
      rcuda_type type = run->is_frame && known->type == RCUDA_HEX ? RCUDA_DOUBLE : known->type;
      RCUDA_TRY(add_column(parser, table, rcuda_span_of(known->name), type, err));
    } else if (names.ended && parser->line_is_unended) {
      run->is_cut = true;
    } else {
      bool is_counter = rcuda_is_counter(name);
      bool is_recased = rcuda_span_equals(method, "METHOD") ||
                        (is_counter && !rcuda_span_equals(method, "method"));
      bool is_text = run->is_frame && is_text_in_frame(name);
      name = rcuda_field_text(parser, name);
      RCUDA_TRY(add_column(parser, table, is_recased ? in_lower_case(parser, name) : name,
                           is_text ? RCUDA_TEXT : RCUDA_DOUBLE, err));
      table->columns[table->n_columns - 1].is_guessed = (!is_counter || run->is_frame) && !is_text;
    }
  }
  return RCUDA_OK;
}

rcuda_status rcuda_parse_column_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  rcuda_run *run = rcuda_current_run(parser);
  rcuda_table *table = &run->operations;
  rcuda_run_state *state = &parser->state;
  state->separator = rcuda_column_line_separator(line);
  /* An old log declares none. After ours there may be some that a user added. */
  rcuda_fields names = names_in(line, state->separator);
  state->n_declared = table->n_columns;
  state->has_row_names = begins_unnamed(line, state->separator);
  run->is_frame = !run->is_ours && has_name(names, "run") && has_name(names, "id");
  bool is_as_declared = take_names(parser, &names, state->n_declared) &&
                        (!run->is_ours || rcuda_table_column(table, rcuda_span_of("id")));
  if (is_as_declared) RCUDA_TRY(add_undeclared_columns(parser, names, err));
  state->n_fields = table->n_columns;

  /* An old log's ids count its rows, so they must be written down before any row is dropped. */
  bool needs_ids =
      parser->has_window && !run->is_ours && !rcuda_table_column(table, rcuda_span_of("id"));
  if (needs_ids) RCUDA_TRY(add_column(parser, table, rcuda_span_of("id"), RCUDA_INTEGER, err));

  state->method = rcuda_table_column(table, rcuda_span_of("method"));
  state->gputime = rcuda_table_column(table, rcuda_span_of("gputime"));
  state->cputime = rcuda_table_column(table, rcuda_span_of("cputime"));
  state->occupancy = rcuda_table_column(table, rcuda_span_of("occupancy"));
  bool has_ids = run->is_ours || run->is_frame || needs_ids;
  state->id = has_ids ? rcuda_table_column(table, rcuda_span_of("id")) : NULL;
  state->has_column_line = is_as_declared && state->method && state->gputime;
  if (!state->has_column_line) {
    if (parser->line_is_unended) return RCUDA_OK;
    return rcuda_fail(err, RCUDA_PARSE,
                      "Expected the line of column names, as RCUDA_COLUMNS declares them.\n"
                      "Restore that line, or use the log as the profiler wrote it.");
  }
  if (state->n_stray_rows > 0) {
    rcuda_note_flaw(&parser->log.damaged, state->first_stray_row,
                    "the column names before any row");
    parser->log.damaged.count += state->n_stray_rows - 1;
  }
  rcuda_open_survey(parser);
  return RCUDA_OK;
}

rcuda_status rcuda_skip_title(rcuda_parser *parser, rcuda_span line, rcuda_error *err) {
  if (parser->log.n_runs == 0 || parser->line_is_unended) return RCUDA_OK;
  rcuda_fields fields = rcuda_fields_of(line, ',');
  size_t n_names = 0;
  for (rcuda_span field; rcuda_next_field(&fields, &field);)
    n_names += field.size > 0;
  if (n_names > RCUDA_MAX_COLUMNS) return fail_as_too_wide(err);

  rcuda_run_state *state = &parser->state;
  bool is_row = rcuda_holds_numbers(line) || memmem(line.text, line.size, "=[ ", 3);
  if (is_row && state->n_stray_rows++ == 0) state->first_stray_row = parser->line_number;
  return RCUDA_OK;
}
