/* Drops the rows that a window of a run does not need, while the run is parsed. It keeps the
 * window's own rows and all that their derived values depend on. R makes the exact choice.
 *
 * Rows are not in time order, and a call comes before or after what it launched. So each table
 * also keeps `margin_rows` of its rows on either side of the window. */
#ifndef RCUDA_WINDOW_H
#define RCUDA_WINDOW_H

#include "log/log.h"

/* What one trim of a run passes to the next. It starts zeroed. */
typedef struct {
  bool is_last;
  size_t n_kept, n_added;
  double highest_id;
  bool has_dropped_early;
  double latest_dropped_ns; /* of the timestamps that seemed to precede the window */
} rcuda_trimming;

rcuda_status rcuda_trim_run(rcuda_run *run, const rcuda_dictionary *words, rcuda_window window,
                            rcuda_trimming *trimming, rcuda_error *err);

/* Renumbers the words that the log's tables and `other` still hold, and frees the rest. */
rcuda_status rcuda_drop_unused_words(rcuda_log *log, rcuda_table *other, rcuda_error *err);

#endif
