/* The log's one escape: a byte that the grammar or a spreadsheet would act on becomes %XX. */
#ifndef RCUDA_ESCAPE_H
#define RCUDA_ESCAPE_H

#include "base/span.h"

/* Both write no terminator and return the size written. */
#define RCUDA_ESCAPED_BYTES(size) (3 * (size) + 3)
size_t rcuda_escape(char *out, rcuda_span text);
size_t rcuda_unescape(char *out, rcuda_span text); /* never longer than text */

#endif
