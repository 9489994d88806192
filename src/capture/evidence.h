/* Signs of GPU work that CUPTI cannot see, which explain an empty profile. */
#ifndef RCUDA_EVIDENCE_H
#define RCUDA_EVIDENCE_H

#include <stdbool.h>

bool rcuda_opencl_is_loaded(void);

/* A number that changes whenever a child process has ended and been waited for. */
long rcuda_ended_children_mark(void);
bool rcuda_has_children(void);

#endif
