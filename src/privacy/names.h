/* Which names are those of secrets. */
#ifndef RCUDA_PRIVACY_NAMES_H
#define RCUDA_PRIVACY_NAMES_H

#include "base/span.h"

typedef enum {
  RCUDA_NO_SECRET,
  RCUDA_ABOUT_SECRET, /* token_value, but also token_count */
  RCUDA_SECRET,       /* HF_TOKEN, apiKey, --db-password */
} rcuda_secrecy;

rcuda_secrecy rcuda_secrecy_of(rcuda_span name);

bool rcuda_logs_in(rcuda_span function);

/* Whether a secret's name is also a word for a model's parts. */
bool rcuda_has_other_sense(rcuda_span name);

/* Such as an environment variable's. */
bool rcuda_is_in_capitals(rcuda_span name);

#endif
