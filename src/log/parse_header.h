/* Reads the lines that describe a run. */
#ifndef RCUDA_PARSE_HEADER_H
#define RCUDA_PARSE_HEADER_H

#include "log/parse_state.h"

const char *rcuda_find_version_mark(rcuda_span line); /* the '#' that begins a run, or NULL */
rcuda_status rcuda_parse_header_line(rcuda_parser *parser, rcuda_span line, rcuda_error *err);

#endif
