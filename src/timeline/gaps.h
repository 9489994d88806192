/* R's frame in the gaps between the CUDA calls that noted its stack. Most gaps are too short to
 * hold a sample.
 *
 * The nearest sample may be many calls away, on another line, and the nearest call would hide a
 * slow line between two launches. So gaps are sorted into kinds: those of about one length, between
 * calls from the same two frames. A gap takes the nearest sample of its kind. A kind with no sample
 * is brief in all, and takes the frame of the call that ends it. */
#ifndef RCUDA_GAPS_H
#define RCUDA_GAPS_H

#include "timeline/background.h"
#include "timeline/calls.h"

#include <stdint.h>

/* The kinds of a moment inside a call, and of one before the first call or after the last. */
enum { RCUDA_IN_CALL = -1, RCUDA_UNKNOWN_GAP = 0 };

/* Writes the kind of each of the sorted `times`. Returns false if the calls are out of order. */
bool rcuda_find_gap_kinds(const rcuda_calls *calls, const double *times, size_t size,
                          double *kinds);

typedef struct {
  size_t next_call;
  double start, end;
  int frame_before, frame_after;
} rcuda_gap;

typedef struct {
  int64_t kind;
  int nearest_sample;
} rcuda_gap_slot;

/* Moves only forwards in time. `slots` is a hash table of the kinds that have samples. */
typedef struct {
  const rcuda_calls *calls;
  const rcuda_samples *samples;
  int slot_bits;
  rcuda_gap_slot *slots;
  int *next_of_kind; /* for each sample, or -1 */
  rcuda_gap gap;
  int frame; /* 0 if the gaps do not tell */
  double until;
} rcuda_gap_cursor;

size_t rcuda_gap_cursor_bytes(const rcuda_samples *samples);
rcuda_gap_cursor rcuda_first_gap(const rcuda_calls *calls, const rcuda_samples *samples,
                                 void *zeroed_memory);

/* Sets the cursor's `frame` at `time`, and `until` when that holds. */
void rcuda_move_to_gap(rcuda_gap_cursor *cursor, double time);

#endif
