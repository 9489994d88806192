/* What R's thread was doing between CUDA calls. Its CPU clock gives the cause, and the nearest
 * sample of that cause the frame. */
#ifndef RCUDA_BACKDROP_H
#define RCUDA_BACKDROP_H

#include "timeline/intervals.h"

#include <stdbool.h>

/* R's idle_causes. */
typedef enum {
  RCUDA_CAUSE_R = 1,
  RCUDA_CAUSE_BLOCKED,
  RCUDA_CAUSE_GC,
  RCUDA_CAUSE_ALLOC,
  RCUDA_CAUSE_LOAD,
  RCUDA_CAUSE_LAUNCH,
  RCUDA_CAUSE_PROFILER,
  RCUDA_N_CAUSES = RCUDA_CAUSE_PROFILER
} rcuda_cause;

/* In order of start. One with no `cost` lasts until capture stops. */
typedef struct {
  size_t size;
  const double *start, *cost;
  const int *frame;
} rcuda_samples;

/* In order of start. Each `cause` is R, blocked or gc. */
typedef struct {
  size_t size;
  const double *start;
  const int *cause;
} rcuda_states;

/* The samples that speak for one cause, by their rising `rows`, which count from 1. */
typedef struct {
  size_t size;
  const int *rows;
} rcuda_witnesses;

typedef struct {
  rcuda_intervals stretches; /* of capture, merged */
  rcuda_samples samples;
  rcuda_states states;
  rcuda_witnesses running, blocked, collecting;
  int n_frames;
  const int *is_compiling; /* for each frame */
} rcuda_backdrop;

/* Frames count from 1, and 0 stands for any that is unknown. */
static inline int rcuda_known_frame(const rcuda_backdrop *backdrop, int frame) {
  return frame >= 1 && frame <= backdrop->n_frames ? frame : 0;
}

/* Moves only forwards in time. It begins with nothing set but `backdrop`, and `own_end` -INFINITY.
 */
typedef struct {
  const rcuda_backdrop *backdrop;
  size_t n_samples, n_states, n_answers; /* that have begun */
  size_t running, collecting;            /* the nearest witnesses */
  double own_end;                        /* of the samples' cost */
} rcuda_backdrop_cursor;

typedef struct {
  int cause, frame;
  double until;
} rcuda_scene;

/* What went on from `time`, which is in that one of the stretches. */
rcuda_scene rcuda_scene_at(rcuda_backdrop_cursor *cursor, size_t stretch, double time);

/* No more scenes than this follow one another. */
size_t rcuda_most_scenes(const rcuda_backdrop *backdrop);

#endif
