#ifndef RCUDA_R_STACK_H
#define RCUDA_R_STACK_H

#include "host/sampler.h"

/* NULL until rcuda_c_check_stack() has shown that this R's stack reads correctly. */
const rcuda_stack_source *rcuda_r_stack_source(void);

#endif
