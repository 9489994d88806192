/* Reads an operation in the key-value spelling. */
#ifndef RCUDA_PARSE_PAIRS_H
#define RCUDA_PARSE_PAIRS_H

#include "log/parse_state.h"

bool rcuda_read_pairs(rcuda_parser *parser, rcuda_span line);
bool rcuda_has_known_key(rcuda_parser *parser, rcuda_span line);

#endif
