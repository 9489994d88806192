/* R's frame in the gaps between its CUDA calls, most of which are too short to hold a sample.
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
#include <string.h>

/* The kind of a moment that is in no gap, or in one that lacks a known frame at either end. */
enum { RCUDA_IN_CALL = -1, RCUDA_UNKNOWN_GAP = 0 };

/* A whole number that a double can hold. Each class of length is four times the one before. */
static inline int64_t rcuda_gap_kind(int frame_before, int frame_after, double length_us) {
  if (frame_before <= 0 || frame_after <= 0) return RCUDA_UNKNOWN_GAP;
  uint64_t bits;
  memcpy(&bits, &length_us, sizeof bits);
  int length_class = length_us > 1 ? ((int)(bits >> 52) - 1023) / 2 % 32 : 0;
  return ((int64_t)frame_before << 29) ^ ((int64_t)frame_after << 5) ^ length_class;
}

/* Writes the kind of each of the sorted `times`. Returns false if the calls are out of order. */
bool rcuda_find_gap_kinds(const rcuda_calls *calls, const double *times, size_t size,
                          double *kinds);

typedef struct {
  int64_t kind;
  int nearest_sample;
} rcuda_gap_slot;

/* A hash table of the kinds that have samples. It moves only forwards in time. */
typedef struct {
  const rcuda_samples *samples;
  int slot_bits;
  rcuda_gap_slot *slots;
  int *next_of_kind; /* for each sample, or -1 */
} rcuda_gap_cursor;

size_t rcuda_gap_cursor_bytes(const rcuda_samples *samples);
rcuda_gap_cursor rcuda_first_gap(const rcuda_samples *samples, void *zeroed_memory);

static inline rcuda_gap_slot *rcuda_gap_slot_of(const rcuda_gap_cursor *cursor, int64_t kind) {
  size_t i = (uint64_t)kind * 0x9E3779B97F4A7C15U >> (64 - cursor->slot_bits);
  while (cursor->slots[i].kind != kind && cursor->slots[i].kind != RCUDA_UNKNOWN_GAP)
    i = (i + 1) & (((size_t)1 << cursor->slot_bits) - 1);
  return &cursor->slots[i];
}

/* Gives `activity` its frame at `time`, which `calls` has just found to be in a gap. An unknown gap
 * leaves it as it is. */
static inline void rcuda_place_in_gap(rcuda_gap_cursor *cursor, const rcuda_call_cursor *calls,
                                      double time, rcuda_activity *activity) {
  if (calls->next == calls->calls->size || calls->longest.end == -INFINITY) return;
  int frame_after = calls->calls->frame[calls->next];
  int64_t kind = rcuda_gap_kind(calls->calls->frame[calls->latest.index], frame_after,
                                calls->calls->start[calls->next] - calls->longest.end);
  if (kind == RCUDA_UNKNOWN_GAP) return;
  activity->frame = frame_after;
  rcuda_gap_slot *slot = rcuda_gap_slot_of(cursor, kind);
  if (slot->kind != kind) return;
  const double *start = cursor->samples->start;
  for (int next; (next = cursor->next_of_kind[slot->nearest_sample]) >= 0;) {
    double middle = (start[slot->nearest_sample] + start[next]) / 2;
    if (middle > time) {
      if (middle < activity->until) activity->until = middle;
      break;
    }
    slot->nearest_sample = next;
  }
  activity->frame = cursor->samples->frame[slot->nearest_sample];
}

#endif
