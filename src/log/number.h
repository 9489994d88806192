/* Numbers as the log spells them, whatever the locale. */
#ifndef RCUDA_NUMBER_H
#define RCUDA_NUMBER_H

#include "base/span.h"

enum { RCUDA_NUMBER_BYTES = 32 };

/* Each writes at most RCUDA_NUMBER_BYTES, with no terminator, and returns how many. */
size_t rcuda_format_double(char *out, double value); /* reads back exactly */
size_t rcuda_format_hex(char *out, uint64_t value);

bool rcuda_parse_double(rcuda_span text, double *value);
bool rcuda_parse_hex(rcuda_span text, uint64_t *value);

#endif
