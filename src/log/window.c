#include "log/window.h"

#include "log/window_tables.h"

#include <math.h>
#include <stdlib.h>

/* The columns from which R will work out each operation's start. */
typedef struct {
  const rcuda_vector *start, *gpu_start, *gpu_end, *timestamp, *gputime;
  double origin_ns; /* the earliest GPU timestamp so far, or NaN */
  size_t origin_row;
} run_clock;

static double began_ns(const run_clock *clock, size_t row) {
  if (clock->gpu_start) return rcuda_number_at(clock->gpu_start, row);
  return rcuda_number_at(clock->gpu_end, row) -
         nearbyint(1000 * rcuda_number_at(clock->gputime, row));
}

static run_clock clock_of(const rcuda_table *table) {
  run_clock clock = {rcuda_table_column(table, "start"),
                     rcuda_table_column(table, "gpustarttimestamp"),
                     rcuda_table_column(table, "gpuendtimestamp"),
                     rcuda_table_column(table, "timestamp"),
                     rcuda_table_column(table, "gputime"),
                     NAN,
                     0};
  for (size_t row = 0; (clock.gpu_start || clock.gpu_end) && row < table->n_rows; row++) {
    double began = began_ns(&clock, row);
    if (isnan(began) || began >= clock.origin_ns) continue;
    clock.origin_ns = began;
    clock.origin_row = row;
  }
  return clock;
}

static bool counts_from_origin(const run_clock *clock) {
  return !clock->start && !isnan(clock->origin_ns);
}

static double start_us(const run_clock *clock, size_t row) {
  if (counts_from_origin(clock)) return (began_ns(clock, row) - clock->origin_ns) / 1000;
  return rcuda_number_at(clock->start ? clock->start : clock->timestamp, row);
}

/* Keeps the row that ends last among those that start before `limit_us`. */
static void mark_last_to_end(const rcuda_table *table, const run_clock *clock, double limit_us,
                             bool *is_kept) {
  double last_end = -INFINITY;
  size_t last = 0;
  for (size_t row = 0; row < table->n_rows; row++) {
    double start = start_us(clock, row);
    double end = start + fmax(0, rcuda_number_at(clock->gputime, row));
    if (!(start < limit_us && end > last_end)) continue;
    last_end = end;
    last = row;
  }
  is_kept[last] = true;
}

/* An old log's origin moves back when an earlier operation turns up, and brings rows that seemed
 * to precede the window into it. */
static rcuda_status mark_early_rows(const rcuda_table *table, const run_clock *clock,
                                    rcuda_window window, rcuda_trimming *trimming, bool *is_kept,
                                    rcuda_error *err) {
  if (trimming->has_dropped_early &&
      (trimming->latest_dropped_ns - clock->origin_ns) / 1000 >= window.from_us) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "Its earliest operation comes over %zu rows late, so `from` cannot be found "
                      "in one pass.\nSort its rows by time, or read it with `from = 0`.",
                      window.margin_rows);
  }
  size_t spare = trimming->is_last ? 0 : window.margin_rows;
  for (size_t row = table->n_rows; row-- > 0;) {
    if (is_kept[row] || !(start_us(clock, row) < window.from_us)) continue;
    if (spare > 0) {
      spare--;
      is_kept[row] = true;
    } else if (!trimming->has_dropped_early || began_ns(clock, row) > trimming->latest_dropped_ns) {
      trimming->has_dropped_early = true;
      trimming->latest_dropped_ns = began_ns(clock, row);
    }
  }
  return RCUDA_OK;
}

static rcuda_status trim_operations(rcuda_table *table, rcuda_needs *needs,
                                    rcuda_trimming *trimming, bool *is_kept, rcuda_error *err) {
  rcuda_window window = needs->window;
  run_clock clock = clock_of(table);
  const rcuda_vector *id = rcuda_table_column(table, "id");
  for (size_t row = 0; row < table->n_rows; row++) {
    double start = start_us(&clock, row);
    is_kept[row] = start >= window.from_us && start < window.to_us;
    if (is_kept[row]) {
      needs->window.to_us = fmax(needs->window.to_us, start + rcuda_number_at(clock.gputime, row));
    }
    trimming->highest_id = fmax(trimming->highest_id, rcuda_number_at(id, row));
  }
  needs->highest_id = trimming->is_last ? INFINITY : trimming->highest_id;

  /* These three tell R the run's origin, its end, and how far earlier work ran into the window. */
  is_kept[clock.origin_row] = true;
  mark_last_to_end(table, &clock, INFINITY, is_kept);
  mark_last_to_end(table, &clock, window.from_us, is_kept);
  if (counts_from_origin(&clock)) {
    RCUDA_TRY(mark_early_rows(table, &clock, window, trimming, is_kept, err));
  }
  rcuda_table_keep_rows(table, is_kept);
  return RCUDA_OK;
}

rcuda_status rcuda_trim_run(rcuda_run *run, const rcuda_dictionary *words, rcuda_window window,
                            rcuda_trimming *trimming, rcuda_error *err) {
  bool *is_kept = calloc(run->operations.n_rows + 1, sizeof *is_kept);
  if (!is_kept) return rcuda_fail_memory(err);
  rcuda_needs needs = {.window = window, .operations = &run->operations, .words = words};
  rcuda_status status = trim_operations(&run->operations, &needs, trimming, is_kept, err);
  free(is_kept);
  trimming->n_added = 0;
  trimming->n_kept = run->operations.n_rows;
  for (size_t i = 0; i < run->n_tables && status == RCUDA_OK; i++) {
    if (!rcuda_trim_side_table(&run->tables[i], &needs)) return rcuda_fail_memory(err);
    trimming->n_kept += run->tables[i].n_rows;
  }
  return status;
}

static bool move_words(rcuda_table *table, const rcuda_dictionary *from, rcuda_dictionary *to) {
  for (size_t i = 0; i < table->n_columns; i++) {
    int32_t *codes = table->columns[i].values;
    for (size_t row = 0; table->columns[i].type == RCUDA_TEXT && row < table->n_rows; row++) {
      if (codes[row] == RCUDA_MISSING_CODE) continue;
      codes[row] = rcuda_dictionary_add(to, rcuda_span_of(from->words[codes[row]]));
      if (codes[row] < 0) return false;
    }
  }
  return true;
}

rcuda_status rcuda_drop_unused_words(rcuda_log *log, rcuda_table *other, rcuda_error *err) {
  rcuda_dictionary old = log->words;
  log->words = (rcuda_dictionary){0};
  bool is_moved = move_words(other, &old, &log->words);
  for (size_t i = 0; is_moved && i < log->n_runs; i++) {
    rcuda_run *run = &log->runs[i];
    is_moved = move_words(&run->header, &old, &log->words) &&
               move_words(&run->operations, &old, &log->words);
    for (size_t j = 0; is_moved && j < run->n_tables; j++)
      is_moved = move_words(&run->tables[j], &old, &log->words);
  }
  rcuda_dictionary_clear(&old);
  return is_moved ? RCUDA_OK : rcuda_fail_memory(err);
}
