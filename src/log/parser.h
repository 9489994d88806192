/* The parser's inside. parse_lines.c sorts the lines, and each other parse_*.c reads one sort. */
#ifndef RCUDA_PARSER_H
#define RCUDA_PARSER_H

#include "log/fields.h"
#include "log/lines.h"
#include "log/log.h"
#include "log/number.h"
#include "log/window.h"

/* Where the current run stands. */
typedef struct {
  bool has_version_line, has_column_line;
  bool ends_in_stop;
  bool has_pair_rows, kernels_have_occupancy;
  bool has_row_names;
  size_t first_stray_row, n_stray_rows; /* before the column line */

  /* How it was saved. */
  char separator, decimal_mark;
  bool groups_thousands;   /* so 1,234 or 1.234 can be taken for a whole number */
  bool keeps_empty_fields; /* so a side row that lacks one is damaged */

  bool has_hex_base;
  uint64_t hex_base; /* an old log's timestamps exceed 2^53, so they are kept as offsets */
  size_t widest[3];  /* the most values in a row of a kernel, a copy and a memset */
  double total_gputime;
  size_t n_declared; /* the operations' columns that RCUDA_COLUMNS has */
  size_t n_fields;   /* the operations' columns, but for an `id` that a window needs */
  rcuda_vector *method, *gputime, *cputime, *occupancy, *id;
  rcuda_trimming trimming;
} rcuda_run_state;

/* What a run's first rows show of how it was saved. They wait here until that is settled. */
typedef struct {
  bool is_open, is_counting;
  char *held; /* for each line, an rcuda_line and then its text */
  size_t size, capacity;

  struct {
    size_t proofs;   /* values that read only with this decimal mark */
    size_t doubts;   /* values with this mark that read both ways */
    size_t gputimes; /* that hold this mark, and no comma after it */
  } point, comma;
  bool has_whole_gputime;
  size_t first_doubt_line;
  char first_doubt[32];
  int text_votes[RCUDA_MAX_COLUMNS]; /* for each guessed column, words less numbers */
} rcuda_survey;

/* A key of the key-value spelling, and the column or the three that it fills. */
typedef struct {
  rcuda_span spelling; /* with its "=[" */
  rcuda_vector *whole, *axes[3];
  size_t successor; /* the key that last came after it */
} rcuda_key;

typedef struct {
  rcuda_dictionary spellings;
  rcuda_key *keys;
  size_t capacity, first;
} rcuda_keys;

struct rcuda_parser {
  rcuda_log log;
  rcuda_run_state state;
  rcuda_table preamble; /* header lines that came before their run's version line */
  rcuda_keys keys;
  rcuda_survey survey;
  bool has_window;
  rcuda_window window;
  size_t n_cells, n_bytes, n_live_words;

  size_t line_number;
  bool line_is_unended; /* the file stops inside this line */
  bool saw_nul, saw_long_line;
  char complaint[sizeof((rcuda_flaw){0}.detail)]; /* what the current row lacks */
  rcuda_lines lines;
  char uncoloured[RCUDA_MAX_LINE_BYTES]; /* the current line without a terminal's colours */
  char unquoted[RCUDA_MAX_LINE_BYTES];   /* the current line without a spreadsheet's quotes */
  char scratch[RCUDA_MAX_LINE_BYTES];    /* the current line's unescaped fields */
  size_t scratch_size;
};

/* What tells whether a last line with no line end is whole. */
typedef struct {
  size_t width;     /* values read */
  size_t tail_size; /* of the line, from its last value on */
  bool has_every_number;
} rcuda_row_shape;

static inline rcuda_run *rcuda_current_run(rcuda_parser *parser) {
  return &parser->log.runs[parser->log.n_runs - 1];
}

/* parse_lines.c */
rcuda_status rcuda_sort_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err);
rcuda_span rcuda_as_first_written(rcuda_parser *parser, rcuda_span line);
rcuda_span rcuda_field_text(rcuda_parser *parser, rcuda_span field); /* lasts for the line */
rcuda_status rcuda_spend_cells(rcuda_parser *parser, size_t n_cells, rcuda_error *err);

/* parse_damage.c. A complaint completes "expected ...", and returns false for its caller to. */
bool rcuda_complain(rcuda_parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void rcuda_note_flaw(rcuda_flaw *flaw, size_t line, const char *detail);
void rcuda_note_damage(rcuda_parser *parser, const char *expected);
bool rcuda_looks_like_row(rcuda_parser *parser, rcuda_span line);
bool rcuda_begins_other_log(rcuda_span line);
bool rcuda_holds_numbers(rcuda_span line);

/* parse_header.c. Each `line` is as first written. */
bool rcuda_is_version_line(rcuda_span line);
rcuda_status rcuda_begin_run(rcuda_parser *parser, rcuda_error *err);
rcuda_status rcuda_end_run(rcuda_parser *parser, rcuda_error *err);
rcuda_status rcuda_parse_header_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err);

/* parse_columns.c */
rcuda_status rcuda_declare_columns(rcuda_parser *parser, rcuda_span list, bool is_recased,
                                   rcuda_error *err);
rcuda_status rcuda_declare_table(rcuda_parser *parser, rcuda_span list, bool is_recased,
                                 rcuda_error *err);
char rcuda_separator_after_name(rcuda_span line);
char rcuda_column_line_separator(rcuda_span line); /* 0 if it is no column line */
bool rcuda_repeats_column_line(rcuda_parser *parser, rcuda_span line);
rcuda_status rcuda_parse_column_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err);
rcuda_status rcuda_skip_title(rcuda_parser *parser, rcuda_span line, rcuda_error *err);

/* parse_survey.c */
void rcuda_open_survey(rcuda_parser *parser);
rcuda_status rcuda_hold_line(rcuda_parser *parser, const rcuda_line *line, rcuda_error *err);
void rcuda_count_value(rcuda_parser *parser, const rcuda_vector *column, rcuda_span field);
rcuda_status rcuda_settle_survey(rcuda_parser *parser, rcuda_error *err);

/* parse_values.c */
bool rcuda_read_value(rcuda_parser *parser, rcuda_vector *column, rcuda_span field);
bool rcuda_fits_type(rcuda_type type, double number);

/* Takes the plain digits that begin `text`, as nearly every number is, and returns their size, or
 * 0. If the field ends there, rcuda_read_value() would give the same. */
static inline size_t rcuda_scan_value(rcuda_vector *column, rcuda_span text, char mark) {
  if (column->type == RCUDA_DOUBLE) return rcuda_scan_decimal(text, mark, &column->next.number);
  if (column->type != RCUDA_INTEGER) return 0;
  uint64_t digits = 0;
  size_t size = rcuda_scan_digits(text, 0, &digits);
  column->next.code = (int32_t)digits;
  return size <= 9 ? size : 0;
}

/* parse_pairs.c */
bool rcuda_read_pairs(rcuda_parser *parser, rcuda_span line, rcuda_row_shape *shape);
bool rcuda_has_known_key(rcuda_parser *parser, rcuda_span line);
void rcuda_forget_keys(rcuda_keys *keys);

/* parse_rows.c. Each fills a table's next row, or complains. */
bool rcuda_read_operation(rcuda_parser *parser, rcuda_span line, rcuda_row_shape *shape);
rcuda_table *rcuda_read_side_row(rcuda_parser *parser, rcuda_span line);
rcuda_status rcuda_store_row(rcuda_parser *parser, rcuda_table *table, rcuda_error *err);

/* parse_checks.c. Counts the operation that was read if it is sound, or complains. */
bool rcuda_accept_operation(rcuda_parser *parser, rcuda_span line, rcuda_row_shape shape);

#endif
