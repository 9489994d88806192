#include "timeline/sweep.h"

typedef struct {
  double start, end;
  size_t activity; /* GCC would compare two ints as one word, through memory, which stalls */
  rcuda_gpu_state gpu;
} piece;

typedef struct {
  rcuda_background_cursor background;
  rcuda_activity between_calls;
  rcuda_call_cursor calls;
  rcuda_gap_cursor gaps;
  size_t next_busy; /* the first that may not have ended */
  bool is_busy;
  double busy_until;
} sweep;

size_t rcuda_count_activities(const rcuda_timeline *timeline) {
  return RCUDA_N_CAUSES * ((size_t)timeline->background.n_frames + 1);
}

/* An idle piece ends as the background changes, at a call's start or end, or as the GPU gets busy.
 */
size_t rcuda_most_idle_pieces(const rcuda_timeline *timeline) {
  return rcuda_most_background_changes(&timeline->background) + 2 * timeline->calls.size +
         timeline->busy.size;
}

static inline void pass_busy_times(sweep *at, const rcuda_intervals *busy, double time) {
  while (at->next_busy < busy->size && !(busy->end[at->next_busy] > time))
    at->next_busy++;
  double start = at->next_busy < busy->size ? busy->start[at->next_busy] : INFINITY;
  at->is_busy = start <= time;
  at->busy_until = at->is_busy ? busy->end[at->next_busy] : start;
}

static sweep begin_sweep(const rcuda_timeline *timeline) {
  return (sweep){.background = {.background = &timeline->background, .own_end = -INFINITY},
                 .between_calls = {.until = -INFINITY},
                 .calls = rcuda_first_call(&timeline->calls),
                 .gaps = rcuda_first_gap(&timeline->calls, &timeline->background.samples,
                                         timeline->gap_memory),
                 .busy_until = -INFINITY};
}

/* The one place that decides what R's thread was doing at a moment, and on which frame. */
__attribute__((always_inline)) static inline piece
piece_at(sweep *at, const rcuda_timeline *timeline, size_t stretch, double time) {
  const rcuda_background *background = &timeline->background;
  const rcuda_calls *calls = &timeline->calls;
  if (time >= at->between_calls.until) {
    at->between_calls = rcuda_background_at(&at->background, stretch, time);
  }
  if (time >= at->busy_until) pass_busy_times(at, &timeline->busy, time);
  rcuda_activity now = at->between_calls;
  if (at->busy_until < now.until) now.until = at->busy_until;
  rcuda_gpu_state gpu = at->is_busy ? RCUDA_GPU_WORKING : RCUDA_GPU_IDLE;
  bool is_estimated = now.cause == RCUDA_CAUSE_R;
  size_t call;
  if (rcuda_call_at(&at->calls, time, &call, &now.until)) {
    int name = calls->name[call] - 1;
    if (at->is_busy && calls->name_may_wait[name]) gpu = RCUDA_GPU_AWAITED;
    /* A sample's cost is the profiler's inside a call too. */
    if (now.cause != RCUDA_CAUSE_PROFILER) {
      now.cause = calls->cause_of_name[name];
      if (rcuda_call_has_frame(calls, call)) {
        now.frame = calls->frame[call];
        is_estimated = false;
      }
    }
  }
  if (is_estimated) {
    if (time >= at->gaps.until) rcuda_move_to_gap(&at->gaps, time);
    if (at->gaps.until < now.until) now.until = at->gaps.until;
    if (at->gaps.frame != 0) now.frame = at->gaps.frame;
  }
  int frame = rcuda_known_frame(background, now.frame);
  if (now.cause == RCUDA_CAUSE_R && frame > 0 && background->is_compiling[frame - 1]) {
    now.cause = RCUDA_CAUSE_LOAD;
  }
  return (piece){time, now.until, (size_t)(RCUDA_N_CAUSES * frame + now.cause - 1), gpu};
}

static inline void record(piece done, double *const *times, rcuda_ledger *ledger) {
  if (!(done.end > done.start)) return;
  times[done.gpu][done.activity] += done.end - done.start;
  if (ledger && done.gpu == RCUDA_GPU_IDLE) {
    rcuda_ledger_add(ledger, done.start, done.end, (int)done.activity);
  }
}

void rcuda_sweep(const rcuda_timeline *timeline, double *const *times, rcuda_ledger *ledger) {
  const rcuda_intervals *stretches = &timeline->background.stretches;
  sweep at = begin_sweep(timeline);
  piece open = {0};
  for (size_t stretch = 0; stretch < stretches->size; stretch++) {
    for (double time = stretches->start[stretch]; time < stretches->end[stretch];) {
      piece next = piece_at(&at, timeline, stretch, time);
      if (at.between_calls.until == INFINITY) break; /* the log's stop is damaged */
      if (time == open.end && next.gpu == open.gpu && next.activity == open.activity) {
        open.end = next.end;
      } else {
        record(open, times, ledger);
        open = next;
      }
      time = next.end;
    }
  }
  record(open, times, ledger);
}

void rcuda_activities_at(const rcuda_timeline *timeline, const double *times, size_t size,
                         int *activities) {
  const rcuda_intervals *stretches = &timeline->background.stretches;
  sweep at = begin_sweep(timeline);
  size_t stretch = 0;
  for (size_t i = 0; i < size; i++) {
    while (stretch < stretches->size && stretches->end[stretch] <= times[i])
      stretch++;
    bool is_captured = stretch < stretches->size && stretches->start[stretch] <= times[i];
    activities[i] = is_captured ? (int)piece_at(&at, timeline, stretch, times[i]).activity : -1;
  }
}
