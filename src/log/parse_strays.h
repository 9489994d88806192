/* Sorts the lines that did not read as rows: a damaged row, another log or a program's output. */
#ifndef RCUDA_PARSE_STRAYS_H
#define RCUDA_PARSE_STRAYS_H

#include "log/parse_state.h"

bool rcuda_looks_like_row(rcuda_parser *parser, rcuda_span line);
bool rcuda_holds_numbers(rcuda_span line);
bool rcuda_begins_other_log(rcuda_span line);

#endif
