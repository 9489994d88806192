/* Chooses kernels by a regular expression on their names. One thread at a time. */
#ifndef RCUDA_KERNEL_FILTER_H
#define RCUDA_KERNEL_FILTER_H

#include "base/status.h"
#include "log/dictionary.h"

#include <regex.h>

/* Zeroed, it takes every kernel. */
typedef struct {
  bool has_pattern;
  regex_t pattern;
  rcuda_dictionary taken, passed; /* so that each symbol is demangled and matched once */
} rcuda_kernel_filter;

/* `pattern` is POSIX's extended kind, or NULL. */
rcuda_status rcuda_kernel_filter_set(rcuda_kernel_filter *filter, const char *pattern,
                                     rcuda_error *err);

/* By its readable name, as in the column `name`. A twin goes by its original's. */
bool rcuda_kernel_filter_takes(rcuda_kernel_filter *filter, const char *symbol);
void rcuda_kernel_filter_clear(rcuda_kernel_filter *filter);

#endif
