#include "log/parse_pairs.h"

#include "base/array.h"
#include "log/columns.h"
#include "log/parse_values.h"

/* A key, and the column or the three that it fills. */
typedef struct rcuda_key {
  rcuda_span spelling; /* with its "=[" */
  rcuda_vector *whole, *axes[3];
  size_t successor; /* the key that last came after it */
} rcuda_key;

/* The column of exactly this name, or else the first that it is another spelling of. */
static rcuda_vector *find_column(rcuda_parser *parser, rcuda_span name) {
  rcuda_vector *columns = parser->state.run->operations.columns, *alike = NULL;
  const rcuda_column *known = rcuda_find_column(name);
  rcuda_span usual = known ? rcuda_span_of(known->name) : name;
  for (size_t i = 0; i < parser->state.n_fields; i++) {
    if (rcuda_span_equals(name, columns[i].name)) return &columns[i];
    if (!alike && rcuda_span_is(usual, columns[i].name)) alike = &columns[i];
  }
  return alike;
}

/* gridsize=[ 50, 37, 1 ] fills the columns gridsizeX, gridsizeY and gridsizeZ. */
static rcuda_key find_columns(rcuda_parser *parser, rcuda_span name) {
  char axis_name[32];
  rcuda_key key = {.whole = find_column(parser, rcuda_field_text(parser, name))};
  for (size_t axis = 0; axis < 3 && !key.whole && name.size < sizeof axis_name; axis++) {
    memcpy(axis_name, name.text, name.size);
    axis_name[name.size] = "XYZ"[axis];
    key.axes[axis] = find_column(parser, (rcuda_span){axis_name, name.size + 1});
  }
  return key;
}

bool rcuda_has_known_key(rcuda_parser *parser, rcuda_span line) {
  if (parser->state.has_pair_rows && rcuda_span_starts(line, "method")) return true;
  for (const char *open; (open = memmem(line.text, line.size, "=[", 2));) {
    const char *first = open;
    while (first > line.text && !strchr(" \t]\",;", first[-1]))
      first--;
    rcuda_key key = find_columns(parser, (rcuda_span){first, (size_t)(open - first)});
    if (key.whole || key.axes[0]) return true;
    line = rcuda_span_from(line, (size_t)(open + 2 - line.text));
  }
  return false;
}

static bool reject_syntax(rcuda_parser *parser) {
  return rcuda_complain(parser, "pairs such as 'gputime=[ 4.096 ]'");
}

static bool reject_key(rcuda_parser *parser, rcuda_span spelling) {
  char shown[48];
  rcuda_span_quote(rcuda_span_trim((rcuda_span){spelling.text, spelling.size - 2}), shown,
                   sizeof shown);
  return rcuda_complain(parser, "each of the header's columns at most once, but found '%s'", shown);
}

/* Finds the key that begins the line. Rows are alike, so it is nearly always the one in *index. */
static bool find_key(rcuda_parser *parser, rcuda_span line, size_t *index) {
  rcuda_keys *keys = &parser->keys;
  size_t n_keys = keys->spellings.n_words;
  if (*index < n_keys) {
    rcuda_span guess = keys->keys[*index].spelling;
    if (guess.size <= line.size && memcmp(guess.text, line.text, guess.size) == 0) return true;
  }
  const char *open = memchr(line.text, '[', line.size);
  if (!open || open == line.text || open[-1] != '=') return reject_syntax(parser);
  rcuda_span spelling = {line.text, (size_t)(open + 1 - line.text)};
  int32_t code = rcuda_dictionary_find(&keys->spellings, spelling);
  if (code < 0) {
    rcuda_key key =
        find_columns(parser, rcuda_span_trim((rcuda_span){line.text, spelling.size - 2}));
    if ((!key.whole && !key.axes[0]) || n_keys == (size_t)4 * RCUDA_MAX_COLUMNS) {
      return reject_key(parser, spelling);
    }
    if (!rcuda_reserve(&keys->keys, &keys->capacity, n_keys + 1, sizeof key) ||
        (code = rcuda_dictionary_add(&keys->spellings, spelling)) < 0) {
      return rcuda_complain(parser, "enough memory for its keys");
    }
    key.spelling = (rcuda_span){keys->spellings.words[code], spelling.size};
    keys->keys[code] = key;
  }
  *index = (size_t)code;
  return true;
}

/* A spreadsheet may have put its own separator for the commas between axes. */
static bool ends_value(char byte, bool is_axis) {
  return byte == ']' || (is_axis && (byte == ',' || byte == ';' || byte == '\t'));
}

static size_t skip_spaces(rcuda_span text, size_t from) {
  while (from < text.size && text.text[from] == ' ')
    from++;
  return from;
}

/* Reads a value, and leaves *line at the bracket or comma that ends it. */
static bool take_value(rcuda_parser *parser, rcuda_vector *column, bool is_axis, rcuda_span *line) {
  rcuda_span rest = rcuda_span_from(*line, skip_spaces(*line, 0));
  char mark = (char)(is_axis ? 0 : parser->state.decimal_mark);
  size_t size = parser->state.survey.is_counting ? 0 : rcuda_scan_value(column, rest, mark);
  size_t end = skip_spaces(rest, size);
  if (size > 0 && end < rest.size && ends_value(rest.text[end], is_axis)) {
    *line = rcuda_span_from(rest, end);
    column->has_next = true;
    return true;
  }
  const char *close = memchr(rest.text, ']', rest.size);
  if (!close) return reject_syntax(parser);
  rcuda_span value = {rest.text, is_axis ? 0 : (size_t)(close - rest.text)};
  while (!ends_value(rest.text[value.size], is_axis))
    value.size++;
  if (rcuda_span_has(value, '[')) return reject_syntax(parser);
  *line = rcuda_span_from(rest, value.size);
  return rcuda_read_value(parser, column, rcuda_span_trim(value));
}

static bool take_values(rcuda_parser *parser, const rcuda_key *key, rcuda_span *line) {
  for (size_t axis = 0;; axis++) {
    rcuda_vector *column = key->whole ? key->whole : axis < 3 ? key->axes[axis] : NULL;
    if (!column || column->has_next) return reject_key(parser, key->spelling);
    if (!take_value(parser, column, !key->whole, line)) return false;
    bool is_closed = line->text[0] == ']';
    *line = rcuda_span_from(*line, 1);
    if (is_closed) return true;
  }
}

bool rcuda_read_pairs(rcuda_parser *parser, rcuda_span line) {
  rcuda_keys *keys = &parser->keys;
  rcuda_table_begin_row(&parser->state.run->operations);
  size_t width = 0;
  for (size_t previous = 0; line.size > 0; width++) {
    size_t index = width == 0 ? keys->first : keys->keys[previous].successor;
    if (!find_key(parser, line, &index)) return false;
    *(width == 0 ? &keys->first : &keys->keys[previous].successor) = index;
    const rcuda_key *key = &keys->keys[index];
    line = rcuda_span_from(line, key->spelling.size);
    if (!take_values(parser, key, &line)) return false;
    line = rcuda_span_from(line, skip_spaces(line, 0));
    previous = index;
  }
  parser->shape = (rcuda_row_shape){.width = width};
  return true;
}
