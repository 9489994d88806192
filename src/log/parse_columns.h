/* Gives tables their columns, from declarations and from the line of column names. */
#ifndef RCUDA_PARSE_COLUMNS_H
#define RCUDA_PARSE_COLUMNS_H

#include "log/parse_state.h"

/* Reads the value of RCUDA_TABLE or RCUDA_COLUMNS. With `is_recased`, its letter case is lost. */
rcuda_status rcuda_declare(rcuda_parser *parser, bool is_side_table, rcuda_span list,
                           bool is_recased, rcuda_error *err);

char rcuda_column_line_separator(rcuda_span line); /* 0 if it is no column line */
bool rcuda_repeats_column_line(rcuda_parser *parser, rcuda_span line);
rcuda_status rcuda_parse_column_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err);
rcuda_status rcuda_check_width(size_t n_columns, rcuda_error *err);

#endif
