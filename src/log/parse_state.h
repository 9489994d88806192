/* What the parser knows as it reads, and its ways to report a bad line. */
#ifndef RCUDA_PARSE_STATE_H
#define RCUDA_PARSE_STATE_H

#include "log/lines.h"
#include "log/log.h"
#include "log/spreadsheet.h"
#include "log/window.h"

/* What a run's first rows show of its decimal mark. */
typedef struct {
  bool is_counting, is_settled;
  size_t clues[RCUDA_N_CLUES], gputime_clues[RCUDA_N_CLUES];
  size_t first_doubt_line;
  char first_doubt[32];
} rcuda_survey;

/* Where the current run stands. */
typedef struct {
  rcuda_run *run; /* NULL before the first */
  bool has_version_line, has_column_line, ends_in_stop;
  bool has_pair_rows, has_row_names, kernels_have_occupancy;
  size_t first_early_row, n_early_rows; /* before the column line */

  char separator, decimal_mark;
  bool groups_thousands;   /* so 1,234 or 1.234 can be taken for a whole number */
  bool keeps_empty_fields; /* so a side row that lacks one is damaged */
  rcuda_survey survey;

  bool has_hex_base;
  uint64_t hex_base; /* an old log's timestamps exceed 2^53, so they are kept as offsets */
  size_t widest[3];  /* the most values in a row of a kernel, a copy and a memset */
  double total_gputime;
  size_t n_declared; /* the operations' columns that RCUDA_COLUMNS has */
  size_t n_fields;   /* the operations' columns, without an `id` that was added for a window */
  rcuda_vector *method, *gputime, *cputime, *occupancy, *id;
  rcuda_trimming trimming;
} rcuda_run_state;

typedef struct {
  rcuda_dictionary spellings;
  struct rcuda_key *keys;
  size_t capacity, first;
} rcuda_keys;

/* The shape of the row just read tells whether it is whole, should it have no line end. */
typedef struct {
  size_t n_fields;
  size_t width;     /* up to the last value */
  size_t tail_size; /* of the line, from its last value on */
} rcuda_row_shape;

struct rcuda_parser {
  rcuda_log log;
  rcuda_run_state state;
  rcuda_table preamble; /* header lines that came before their run's version line */
  rcuda_keys keys;      /* of the run's key-value rows */
  bool has_window;
  rcuda_window window;
  size_t n_cells, n_bytes, n_live_words;
  char *held; /* the lines that wait for the survey: each an rcuda_line and then its text */
  size_t held_size, held_capacity;

  rcuda_lines lines;
  rcuda_line line;
  rcuda_row_shape shape;
  char complaint[sizeof((rcuda_flaw){0}.detail)];
  char unquoted[RCUDA_MAX_LINE_BYTES]; /* the line without a spreadsheet's quotes */
  char scratch[RCUDA_MAX_LINE_BYTES];  /* the line's unescaped fields */
  size_t scratch_size;
};

/* The line without a spreadsheet's quotes and padding, and a field without its escapes. Both last
 * until the next line. */
rcuda_span rcuda_as_first_written(rcuda_parser *parser, rcuda_span line);
rcuda_span rcuda_field_text(rcuda_parser *parser, rcuda_span field);

/* Fails once the tables are much larger than the text that they came from. */
rcuda_status rcuda_count_cells(rcuda_parser *parser, size_t n_cells, rcuda_error *err);

/* Sets the complaint, which completes the words "expected ...". Returns false. */
bool rcuda_complain(rcuda_parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void rcuda_note_flaw(rcuda_flaw *flaw, size_t line, const char *detail);
rcuda_status rcuda_leave_out_line(rcuda_parser *parser, const char *expected); /* never fails */

#endif
