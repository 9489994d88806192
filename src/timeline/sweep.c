#include "timeline/sweep.h"

typedef struct {
  double start, end;
  size_t activity; /* GCC would compare two ints as one word, through memory, which stalls */
  rcuda_gpu_state gpu;
} piece;

typedef struct {
  rcuda_call_cursor calls;
  size_t next_busy; /* the first that may not have ended */
  bool is_busy;
  double busy_until;
  piece open;
} sweep;

size_t rcuda_count_activities(const rcuda_timeline *timeline) {
  return RCUDA_N_CAUSES * ((size_t)timeline->backdrop.n_frames + 1);
}

/* An idle piece ends with a scene, at a call's start or end, or as the GPU gets busy. */
size_t rcuda_most_idle_pieces(const rcuda_timeline *timeline) {
  return rcuda_most_scenes(&timeline->backdrop) + 2 * timeline->calls.size + timeline->busy.size;
}

static inline void pass_busy_times(sweep *at, const rcuda_intervals *busy, double time) {
  while (at->next_busy < busy->size && !(busy->end[at->next_busy] > time))
    at->next_busy++;
  double start = at->next_busy < busy->size ? busy->start[at->next_busy] : INFINITY;
  at->is_busy = start <= time;
  at->busy_until = at->is_busy ? busy->end[at->next_busy] : start;
}

static inline piece piece_at(sweep *at, const rcuda_timeline *timeline, rcuda_scene scene,
                             double time) {
  if (time >= at->busy_until) pass_busy_times(at, &timeline->busy, time);
  double end = scene.until < at->busy_until ? scene.until : at->busy_until;
  rcuda_gpu_state gpu = at->is_busy ? RCUDA_GPU_WORKING : RCUDA_GPU_IDLE;
  size_t call;
  if (rcuda_call_at(&at->calls, time, &call, &end)) {
    const rcuda_calls *calls = &timeline->calls;
    int name = calls->name[call] - 1;
    if (at->is_busy && calls->name_may_wait[name]) gpu = RCUDA_GPU_AWAITED;
    /* A sample's cost is the profiler's inside a call too. */
    if (scene.cause != RCUDA_CAUSE_PROFILER) {
      int frame = rcuda_known_frame(&timeline->backdrop, calls->frame[call]);
      scene.cause = calls->cause_of_name[name];
      if (frame > 0) scene.frame = frame;
    }
  }
  return (piece){time, end, (size_t)(RCUDA_N_CAUSES * scene.frame + scene.cause - 1), gpu};
}

static inline void record(piece done, double *const *times, rcuda_ledger *ledger) {
  if (!(done.end > done.start)) return;
  times[done.gpu][done.activity] += done.end - done.start;
  if (ledger && done.gpu == RCUDA_GPU_IDLE) {
    rcuda_ledger_add(ledger, done.start, done.end, (int)done.activity);
  }
}

void rcuda_sweep(const rcuda_timeline *timeline, double *const *times, rcuda_ledger *ledger) {
  const rcuda_intervals *stretches = &timeline->backdrop.stretches;
  rcuda_backdrop_cursor scenes = {.backdrop = &timeline->backdrop, .own_end = -INFINITY};
  sweep at = {.calls = rcuda_first_call(&timeline->calls), .busy_until = -INFINITY};
  for (size_t stretch = 0; stretch < stretches->size; stretch++) {
    double time = stretches->start[stretch];
    rcuda_scene scene = {.until = time};
    while (time < stretches->end[stretch]) {
      if (time >= scene.until) scene = rcuda_scene_at(&scenes, stretch, time);
      if (scene.until == INFINITY) break; /* the log's stop is damaged */
      piece next = piece_at(&at, timeline, scene, time);
      if (time == at.open.end && next.gpu == at.open.gpu && next.activity == at.open.activity) {
        at.open.end = next.end;
      } else {
        record(at.open, times, ledger);
        at.open = next;
      }
      time = next.end;
    }
  }
  record(at.open, times, ledger);
}
