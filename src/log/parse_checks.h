/* Judges whether the values that were read make a whole and possible operation. */
#ifndef RCUDA_PARSE_CHECKS_H
#define RCUDA_PARSE_CHECKS_H

#include "log/parse_state.h"

/* Counts the operation, or complains. */
bool rcuda_accept_operation(rcuda_parser *parser, rcuda_span line);

#endif
