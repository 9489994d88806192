/* Drops the rows of a side table that a window does not need. */
#ifndef RCUDA_WINDOW_TABLES_H
#define RCUDA_WINDOW_TABLES_H

#include "log/log.h"

typedef struct {
  rcuda_window window;           /* as far as its last operation's end */
  const rcuda_table *operations; /* those that were kept */
  double highest_id;             /* of the operations so far */
  const rcuda_dictionary *words;
} rcuda_needs;

bool rcuda_trim_side_table(rcuda_table *table, const rcuda_needs *needs); /* false: no memory */

#endif
