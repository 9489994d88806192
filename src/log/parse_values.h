/* Reads one value into its column's next row, or complains. */
#ifndef RCUDA_PARSE_VALUES_H
#define RCUDA_PARSE_VALUES_H

#include "log/number.h"
#include "log/parse_state.h"

/* While the survey is counting, it only counts what the field shows. */
bool rcuda_read_value(rcuda_parser *parser, rcuda_vector *column, rcuda_span field);

/* The fast way for plain digits, as nearly every number is. Takes those that begin `text` and
 * returns their size, or 0. If the field ends there, rcuda_read_value() would give the same. */
static inline size_t rcuda_scan_value(rcuda_vector *column, rcuda_span text, char mark) {
  if (column->type == RCUDA_DOUBLE) return rcuda_scan_decimal(text, mark, &column->next.number);
  if (column->type != RCUDA_INTEGER) return 0;
  uint64_t digits = 0;
  size_t size = rcuda_scan_digits(text, 0, &digits);
  column->next.code = (int32_t)digits;
  return size <= 9 ? size : 0;
}

#endif
