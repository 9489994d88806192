#include "log/window_tables.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024 };

typedef enum { BEFORE, INSIDE, AFTER } side;

/* A table with times, and the window. */
typedef struct {
  const rcuda_table *table;
  const rcuda_vector *start, *end, *cputime;
  rcuda_window window;
} timeline;

static side side_of(const timeline *times, size_t row) {
  double start = rcuda_number_at(times->start, row);
  double end = times->end ? rcuda_number_at(times->end, row)
                          : start + fmax(0, rcuda_number_at(times->cputime, row));
  if (start >= times->window.to_us) return AFTER;
  return end < times->window.from_us ? BEFORE : INSIDE;
}

static void mark_window_and_margins(const timeline *times, bool *is_kept) {
  size_t n_before = 0;
  size_t n_after = 0;
  for (size_t row = 0; row < times->table->n_rows; row++) {
    side where = side_of(times, row);
    n_before += where == BEFORE;
    is_kept[row] = where == INSIDE || (where == AFTER && n_after++ < times->window.margin_rows);
  }
  for (size_t row = 0; row < times->table->n_rows; row++) {
    if (side_of(times, row) == BEFORE) is_kept[row] = n_before-- <= times->window.margin_rows;
  }
}

static int compare_numbers(const void *first, const void *second) {
  return (*(const double *)first > *(const double *)second) -
         (*(const double *)first < *(const double *)second);
}

/* Keeps the rows that share their value of column `name` with an operation. */
static bool mark_matches(const rcuda_table *table, const char *name, const rcuda_table *operations,
                         bool *is_kept) {
  const rcuda_vector *column = rcuda_table_column(table, name);
  const rcuda_vector *wanted = rcuda_table_column(operations, name);
  double *keys = malloc((operations->n_rows + 1) * sizeof *keys);
  if (!keys) return false;
  size_t n_keys = 0;
  for (size_t row = 0; column && row < operations->n_rows; row++) {
    keys[n_keys] = rcuda_number_at(wanted, row);
    n_keys += !isnan(keys[n_keys]);
  }
  qsort(keys, n_keys, sizeof *keys, compare_numbers);
  for (size_t row = 0; n_keys > 0 && row < table->n_rows; row++) {
    double key = rcuda_number_at(column, row);
    if (is_kept[row] || isnan(key)) continue;
    is_kept[row] = bsearch(&key, keys, n_keys, sizeof key, compare_numbers) != NULL;
  }
  free(keys);
  return true;
}

/* Keeps each range mark that is shallower than all of its thread's between it and the window. Such
 * a mark opens a range that lasts into the window, or closes one that lasts out of it. */
static void mark_enclosing_ranges(const timeline *times, side wanted, bool *is_kept) {
  const rcuda_table *table = times->table;
  const rcuda_vector *threads = rcuda_table_column(table, "thread");
  const rcuda_vector *depths = rcuda_table_column(table, "depth");
  const rcuda_vector *opens = rcuda_table_column(table, "opens");
  if (!opens || opens->type != RCUDA_TEXT) return;
  double shallowest[MAX_THREADS + 1];
  for (size_t i = 0; i <= MAX_THREADS; i++)
    shallowest[i] = INFINITY;
  for (size_t step = 0; step < table->n_rows; step++) {
    size_t row = wanted == AFTER ? step : table->n_rows - 1 - step;
    if (side_of(times, row) != wanted) continue;
    double thread = rcuda_number_at(threads, row);
    double level = rcuda_number_at(depths, row) - (((int32_t *)opens->values)[row] >= 0);
    double *nearer =
        &shallowest[thread >= 0 && thread < MAX_THREADS ? (size_t)thread : MAX_THREADS];
    if (thread >= MAX_THREADS || level < *nearer) is_kept[row] = true;
    *nearer = fmin(*nearer, level);
  }
}

typedef struct {
  int32_t address;
  double start;
  size_t row;
} memory_event;

static int compare_memory_events(const void *first, const void *second) {
  const memory_event *a = first;
  const memory_event *b = second;
  if (a->address != b->address) return a->address < b->address ? -1 : 1;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return (a->row > b->row) - (a->row < b->row);
}

/* An allocation and its free cancel out if both are on one side of the window. The others tell
 * what is in use in it, and what is held at the end. */
static bool mark_memory(const timeline *times, const rcuda_dictionary *words, bool *is_kept) {
  const rcuda_table *table = times->table;
  const rcuda_vector *action = rcuda_table_column(table, "action");
  const rcuda_vector *address = rcuda_table_column(table, "address");
  if (!action || !address || action->type != RCUDA_TEXT || address->type != RCUDA_TEXT) return true;
  memory_event *events = malloc((table->n_rows + 1) * sizeof *events);
  if (!events) return false;
  size_t size = 0;
  for (size_t row = 0; row < table->n_rows; row++) {
    memory_event event = {((int32_t *)address->values)[row], rcuda_number_at(times->start, row),
                          row};
    if (event.address != RCUDA_MISSING_CODE && !isnan(event.start)) events[size++] = event;
  }
  qsort(events, size, sizeof *events, compare_memory_events);

  const int32_t *actions = action->values;
  int32_t alloc_code = rcuda_dictionary_find(words, rcuda_span_of("alloc"));
  int32_t free_code = rcuda_dictionary_find(words, rcuda_span_of("free"));
  for (size_t i = 0; i + 1 < size; i++) {
    size_t first = events[i].row;
    size_t second = events[i + 1].row;
    /* Near the end, a row that belongs between the two may be still to come. */
    bool is_settled = table->n_rows - (first > second ? first : second) > times->window.margin_rows;
    if (is_settled && events[i].address == events[i + 1].address && actions[first] == alloc_code &&
        actions[second] == free_code && side_of(times, first) != INSIDE &&
        side_of(times, first) == side_of(times, second)) {
      is_kept[first] = is_kept[second] = false;
    }
  }
  free(events);
  return true;
}

static bool is_among(const rcuda_table *table, const char *names) {
  for (rcuda_span rest = rcuda_span_of(names); rest.size > 0;) {
    if (rcuda_span_equals(rcuda_span_take_word(&rest), table->name)) return true;
  }
  return false;
}

static bool mark_rows(const rcuda_table *table, const rcuda_needs *needs, bool *is_kept) {
  timeline times = {table, rcuda_table_column(table, "start"), rcuda_table_column(table, "end"),
                    rcuda_table_column(table, "cputime"), needs->window};
  const rcuda_vector *id = rcuda_table_column(table, "id");
  bool by_id = id && id->type != RCUDA_TEXT;
  bool by_correlation = is_among(table, needs->window.by_correlation);
  memset(is_kept, true, table->n_rows);
  if (is_among(table, "memory")) return mark_memory(&times, needs->words, is_kept);

  if (is_among(table, needs->window.by_time)) {
    mark_window_and_margins(&times, is_kept);
  } else if (by_id || by_correlation) {
    /* The operations of the latest rows, and of higher ids, may be still to come. */
    for (size_t row = 0; row + needs->window.margin_rows < table->n_rows; row++)
      is_kept[row] = by_id && !(rcuda_number_at(id, row) <= needs->highest_id);
  }
  if (is_among(table, "rangemarks")) {
    mark_enclosing_ranges(&times, BEFORE, is_kept);
    mark_enclosing_ranges(&times, AFTER, is_kept);
  }
  return (!by_correlation || mark_matches(table, "correlation", needs->operations, is_kept)) &&
         (!by_id || mark_matches(table, "id", needs->operations, is_kept));
}

bool rcuda_trim_side_table(rcuda_table *table, const rcuda_needs *needs) {
  bool *is_kept = calloc(table->n_rows + 1, sizeof *is_kept);
  bool is_marked = is_kept && mark_rows(table, needs, is_kept);
  if (is_marked) rcuda_table_keep_rows(table, is_kept);
  free(is_kept);
  return is_marked;
}
