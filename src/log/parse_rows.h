/* Reads a line into a table's next row, or complains. */
#ifndef RCUDA_PARSE_ROWS_H
#define RCUDA_PARSE_ROWS_H

#include "log/parse_state.h"

bool rcuda_read_operation(rcuda_parser *parser, rcuda_span line);
rcuda_table *rcuda_read_side_row(rcuda_parser *parser,
                                 rcuda_span line); /* NULL after a complaint */

#endif
