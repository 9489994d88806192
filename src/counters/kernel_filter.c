#include "counters/kernel_filter.h"

#include "base/demangle.h"
#include "ptx/twin.h"

#include <stdlib.h>

rcuda_status rcuda_kernel_filter_set(rcuda_kernel_filter *filter, const char *pattern,
                                     rcuda_error *err) {
  if (!pattern) return RCUDA_OK;
  int result = regcomp(&filter->pattern, pattern, REG_EXTENDED | REG_NOSUB);
  filter->has_pattern = result == 0;
  if (filter->has_pattern) return RCUDA_OK;
  char reason[128];
  regerror(result, &filter->pattern, reason, sizeof reason);
  return rcuda_fail(err, RCUDA_ARGUMENT,
                    "`kernels` is not one of POSIX's extended regular expressions: %s.\n"
                    "Do without Perl's additions, such as (?i).",
                    reason);
}

bool rcuda_kernel_filter_takes(rcuda_kernel_filter *filter, const char *symbol) {
  if (!filter->has_pattern) return true;
  if (!symbol) return false;
  symbol = rcuda_without_twin_prefix(symbol);
  rcuda_span word = rcuda_span_of(symbol);
  if (rcuda_dictionary_find(&filter->passed, word) >= 0) return false;
  if (rcuda_dictionary_find(&filter->taken, word) >= 0) return true;
  char *name = rcuda_readable_name(symbol);
  bool is_taken = regexec(&filter->pattern, name ? name : symbol, 0, NULL, 0) == 0;
  free(name);
  rcuda_dictionary_add(is_taken ? &filter->taken : &filter->passed, word);
  return is_taken;
}

void rcuda_kernel_filter_clear(rcuda_kernel_filter *filter) {
  if (filter->has_pattern) regfree(&filter->pattern);
  rcuda_dictionary_clear(&filter->taken);
  rcuda_dictionary_clear(&filter->passed);
  *filter = (rcuda_kernel_filter){0};
}
