/* Secrets in text that is not code: a command line, a URL, or what a string or comment holds. */
#ifndef RCUDA_PRIVACY_PROSE_H
#define RCUDA_PRIVACY_PROSE_H

#include "base/span.h"

/* The first secret, or a span whose text is NULL. */
rcuda_span rcuda_find_secret(rcuda_span text, bool is_label);

#endif
