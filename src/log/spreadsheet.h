/* What locales and spreadsheets make of numbers. Every reader of text follows these rules. */
#ifndef RCUDA_SPREADSHEET_H
#define RCUDA_SPREADSHEET_H

#include "base/span.h"
#include "base/status.h"

typedef enum {
  RCUDA_NO_NUMBER,
  RCUDA_NUMBER,
  RCUDA_GROUPED_WHOLE /* such as 1,234 where the decimal mark is a point */
} rcuda_reading;

/* Reads a number whose decimal `mark` is a point or a comma. The other of the two, a space or an
 * apostrophe may group its digits: in threes, or in fours too if `longest_group` is 4. */
rcuda_reading rcuda_parse_local_number(rcuda_span text, char mark, size_t longest_group,
                                       double *value);

/* What one number shows of the decimal mark. R/read-numbers.R names these in the same order. */
typedef enum {
  RCUDA_NO_MARK,
  RCUDA_ONLY_POINT,     /* 0.5 */
  RCUDA_ONLY_COMMA,     /* 0,5 */
  RCUDA_POINT_GROUPS,   /* 1.290.240, which a spreadsheet may have made of 1290.240 */
  RCUDA_DOUBTFUL_POINT, /* 1.234 */
  RCUDA_DOUBTFUL_COMMA, /* 1,234 */
  RCUDA_N_CLUES
} rcuda_clue;

rcuda_clue rcuda_clue_in(rcuda_span number, bool reads_with_point, bool reads_with_comma);

/* How the numbers are known to have been written. R/read-numbers.R names these too. */
typedef enum { RCUDA_ANY_STYLE, RCUDA_DECIMALS, RCUDA_ENGLISH, RCUDA_WHOLE } rcuda_style;

/* Settles the decimal mark from a count of each clue. If that is ambiguous, the error quotes
 * `first_doubt`. */
rcuda_status rcuda_settle_mark(const size_t *clues, rcuda_style style, char separator,
                               const char *first_doubt, char *mark, rcuda_error *err);

bool rcuda_is_error_cell(rcuda_span text);   /* #### or #VALUE! */
bool rcuda_is_rounded_cell(rcuda_span text); /* 1.23457E+11 */

/* For a date or an error mark, the end of a sentence that blames a spreadsheet. Otherwise "". */
const char *rcuda_spreadsheet_damage(rcuda_span text);

#endif
