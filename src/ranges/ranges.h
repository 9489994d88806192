/* Each thread's stack of named ranges. It is kept whether or not a profiler listens, so that one
 * which starts later knows the ranges that it is already inside. */
#ifndef RCUDA_RANGES_H
#define RCUDA_RANGES_H

#include "base/span.h"

/* Called on the range's own thread, with the path and depth as they now are. `name_offset` is where
 * the innermost name starts in the path if that range has just opened, and otherwise negative. */
typedef void rcuda_range_listener(rcuda_span path, int depth, int name_offset);
void rcuda_ranges_listen(rcuda_range_listener *listener); /* NULL stops it */

int rcuda_range_push(const char *name); /* returns the depth before it */
int rcuda_range_pop(void);              /* returns the depth after it, or -1 if there was none */
void rcuda_range_pop_to(int depth);

/* Tells a new listener of this thread's open ranges. */
void rcuda_ranges_announce(void);

#endif
