#ifndef RCUDA_PTX_TOKENS_H
#define RCUDA_PTX_TOKENS_H

#include "base/span.h"

/* Takes the next word, string or punctuation mark, past comments. Empty at the end of the text. */
rcuda_span rcuda_ptx_token(rcuda_span *rest);

#endif
