#ifndef RCUDA_COMPONENTS_H
#define RCUDA_COMPONENTS_H

#include "capture/capture.h"

extern const rcuda_component *const rcuda_components[];
extern const size_t rcuda_n_components;

extern pid_t rcuda_this_process; /* kept, as each launch asks and getpid() is a system call */

#endif
