#include "timeline/backdrop.h"

#include <math.h>

static void end_by(rcuda_scene *scene, double time) {
  if (time < scene->until) scene->until = time;
}

static double start_of(const rcuda_samples *samples, const rcuda_witnesses *witnesses, size_t i) {
  return samples->start[witnesses->rows[i] - 1];
}

static int frame_of(const rcuda_samples *samples, const rcuda_witnesses *witnesses, size_t i) {
  return samples->frame[witnesses->rows[i] - 1];
}

static void pass_samples(rcuda_backdrop_cursor *cursor, size_t stretch, double time) {
  const rcuda_samples *samples = &cursor->backdrop->samples;
  const rcuda_intervals *stretches = &cursor->backdrop->stretches;
  for (; cursor->n_samples < samples->size; cursor->n_samples++) {
    double start = samples->start[cursor->n_samples], cost = samples->cost[cursor->n_samples];
    if (start > time) break;
    bool lasts = isnan(cost) && start >= stretches->start[stretch];
    double end = lasts ? stretches->end[stretch] : start + cost;
    if (end > cursor->own_end) cursor->own_end = end;
  }
}

static int nearest_frame(const rcuda_samples *samples, const rcuda_witnesses *witnesses,
                         size_t *nearest, double time, rcuda_scene *scene) {
  if (witnesses->size == 0) return 0;
  for (; *nearest + 1 < witnesses->size; ++*nearest) {
    double middle =
        (start_of(samples, witnesses, *nearest) + start_of(samples, witnesses, *nearest + 1)) / 2;
    if (middle > time) {
      end_by(scene, middle);
      break;
    }
  }
  return frame_of(samples, witnesses, *nearest);
}

/* A blocked thread's stack stands still, so a sample from that episode holds. With no such
 * sample, it is known only when it was seen in one place before and after. */
static int blocked_frame(rcuda_backdrop_cursor *cursor, double time) {
  const rcuda_samples *samples = &cursor->backdrop->samples;
  const rcuda_states *states = &cursor->backdrop->states;
  const rcuda_witnesses *answers = &cursor->backdrop->blocked;
  while (cursor->n_answers < answers->size && start_of(samples, answers, cursor->n_answers) <= time)
    cursor->n_answers++;
  size_t next = cursor->n_answers;
  double from = states->start[cursor->n_states - 1];
  double to = cursor->n_states < states->size ? states->start[cursor->n_states] : INFINITY;
  if (next > 0 && start_of(samples, answers, next - 1) >= from) {
    return frame_of(samples, answers, next - 1);
  }
  if (next < answers->size && start_of(samples, answers, next) < to) {
    return frame_of(samples, answers, next);
  }
  size_t after = cursor->n_samples;
  bool is_still =
      after > 0 && after < samples->size && samples->frame[after - 1] == samples->frame[after];
  return is_still ? samples->frame[after] : 0;
}

rcuda_scene rcuda_scene_at(rcuda_backdrop_cursor *cursor, size_t stretch, double time) {
  const rcuda_backdrop *backdrop = cursor->backdrop;
  const rcuda_samples *samples = &backdrop->samples;
  const rcuda_states *states = &backdrop->states;
  rcuda_scene scene = {RCUDA_CAUSE_R, 0, backdrop->stretches.end[stretch]};
  pass_samples(cursor, stretch, time);
  if (cursor->n_samples < samples->size) end_by(&scene, samples->start[cursor->n_samples]);
  while (cursor->n_states < states->size && states->start[cursor->n_states] <= time)
    cursor->n_states++;
  if (cursor->n_states < states->size) end_by(&scene, states->start[cursor->n_states]);
  if (cursor->n_states > 0) scene.cause = states->cause[cursor->n_states - 1];

  int frame;
  if (time < cursor->own_end) {
    end_by(&scene, cursor->own_end);
    scene.cause = RCUDA_CAUSE_PROFILER;
    frame = samples->frame[cursor->n_samples - 1];
  } else if (scene.cause == RCUDA_CAUSE_BLOCKED) {
    frame = blocked_frame(cursor, time);
  } else if (scene.cause == RCUDA_CAUSE_GC) {
    frame = nearest_frame(samples, &backdrop->collecting, &cursor->collecting, time, &scene);
  } else {
    frame = nearest_frame(samples, &backdrop->running, &cursor->running, time, &scene);
  }
  scene.frame = rcuda_known_frame(backdrop, frame);
  if (scene.cause == RCUDA_CAUSE_R && scene.frame > 0 && backdrop->is_compiling[scene.frame - 1]) {
    scene.cause = RCUDA_CAUSE_LOAD;
  }
  return scene;
}

/* One for each time that end_by() can be given. The ledger has no more room than this allows. */
size_t rcuda_most_scenes(const rcuda_backdrop *backdrop) {
  return backdrop->stretches.size + 2 * backdrop->samples.size + backdrop->states.size +
         backdrop->running.size + backdrop->collecting.size;
}
