#include "timeline/gaps.h"

#include <string.h>

static const rcuda_gap before_all_calls = {.start = -INFINITY, .end = -INFINITY};

/* Moves to the gap that ends after `time`. It starts after it too, if a call is running then. */
static inline void pass_calls(rcuda_gap *gap, const rcuda_calls *calls, double time) {
  for (size_t i = gap->next_call; i < calls->size; i++) {
    if (!rcuda_call_has_frame(calls, i) || !rcuda_call_counts(calls, i)) continue;
    if (calls->start[i] > time) {
      gap->next_call = i;
      gap->end = calls->start[i];
      gap->frame_after = calls->frame[i];
      return;
    }
    double end = calls->start[i] + calls->duration[i];
    if (end > gap->start) gap->start = end;
    gap->frame_before = calls->frame[i];
  }
  *gap = (rcuda_gap){calls->size, gap->start, INFINITY, gap->frame_before, 0};
}

/* A whole number that a double can hold. Each class of length is four times the one before. */
static inline int64_t kind_of(const rcuda_gap *gap) {
  if (gap->frame_before == 0 || gap->frame_after == 0) return RCUDA_UNKNOWN_GAP;
  double length_us = gap->end - gap->start;
  uint64_t bits;
  memcpy(&bits, &length_us, sizeof bits);
  int length_class = length_us > 1 ? ((int)(bits >> 52) - 1023) / 2 % 32 : 0;
  return ((int64_t)gap->frame_before << 29) ^ ((int64_t)gap->frame_after << 5) ^ length_class;
}

bool rcuda_find_gap_kinds(const rcuda_calls *calls, const double *times, size_t size,
                          double *kinds) {
  double latest_start = -INFINITY, reach = -INFINITY;
  rcuda_gap gap = before_all_calls;
  size_t n_marked = 0, n_sorted = 0;
  for (size_t i = 0; i < calls->size; i++) {
    if (!rcuda_call_counts(calls, i)) continue;
    if (calls->start[i] < latest_start) return false;
    latest_start = calls->start[i];
    for (; n_marked < size && times[n_marked] < latest_start; n_marked++)
      kinds[n_marked] = times[n_marked] < reach ? RCUDA_IN_CALL : RCUDA_UNKNOWN_GAP;
    double end = latest_start + calls->duration[i];
    if (end > reach) reach = end;
    if (!rcuda_call_has_frame(calls, i)) continue;
    gap.end = latest_start;
    gap.frame_after = calls->frame[i];
    for (; n_sorted < n_marked; n_sorted++) {
      if (kinds[n_sorted] != RCUDA_IN_CALL) kinds[n_sorted] = (double)kind_of(&gap);
    }
    if (end > gap.start) gap.start = end;
    gap.frame_before = gap.frame_after;
  }
  for (; n_marked < size; n_marked++)
    kinds[n_marked] = times[n_marked] < reach ? RCUDA_IN_CALL : RCUDA_UNKNOWN_GAP;
  return true;
}

/* The table is never more than half full. */
static int slot_bits_for(const rcuda_samples *samples) {
  size_t n_in_gaps = 0;
  for (size_t i = 0; i < samples->size; i++)
    n_in_gaps += samples->gap_kind[i] > 0;
  int bits = 1;
  while ((size_t)1 << (bits - 1) < n_in_gaps)
    bits++;
  return bits;
}

/* The kind's slot, or the empty one that it would take. */
static inline rcuda_gap_slot *slot_of(const rcuda_gap_cursor *cursor, int64_t kind) {
  size_t i = (uint64_t)kind * 0x9E3779B97F4A7C15U >> (64 - cursor->slot_bits);
  while (cursor->slots[i].kind != kind && cursor->slots[i].kind != RCUDA_UNKNOWN_GAP)
    i = (i + 1) & (((size_t)1 << cursor->slot_bits) - 1);
  return &cursor->slots[i];
}

size_t rcuda_gap_cursor_bytes(const rcuda_samples *samples) {
  return (sizeof(rcuda_gap_slot) << slot_bits_for(samples)) + samples->size * sizeof(int);
}

rcuda_gap_cursor rcuda_first_gap(const rcuda_calls *calls, const rcuda_samples *samples,
                                 void *zeroed_memory) {
  rcuda_gap_cursor cursor = {calls,
                             samples,
                             slot_bits_for(samples),
                             zeroed_memory,
                             .gap = before_all_calls,
                             .until = -INFINITY};
  cursor.next_of_kind = (int *)(cursor.slots + ((size_t)1 << cursor.slot_bits));
  for (size_t i = samples->size; i-- > 0;) {
    int64_t kind = (int64_t)samples->gap_kind[i];
    if (kind <= 0) continue;
    rcuda_gap_slot *slot = slot_of(&cursor, kind);
    cursor.next_of_kind[i] = slot->kind == kind ? slot->nearest_sample : -1;
    *slot = (rcuda_gap_slot){kind, (int)i};
  }
  return cursor;
}

void rcuda_move_to_gap(rcuda_gap_cursor *cursor, double time) {
  rcuda_gap *gap = &cursor->gap;
  if (time >= gap->end) pass_calls(gap, cursor->calls, time);
  if (time < gap->start) {
    cursor->frame = gap->frame_before;
    cursor->until = fmin(gap->start, gap->end);
    return;
  }
  int64_t kind = kind_of(gap);
  cursor->frame = kind == RCUDA_UNKNOWN_GAP ? 0 : gap->frame_after;
  cursor->until = gap->end;
  rcuda_gap_slot *slot = slot_of(cursor, kind);
  if (slot->kind == RCUDA_UNKNOWN_GAP) return;
  const double *start = cursor->samples->start;
  for (int next; (next = cursor->next_of_kind[slot->nearest_sample]) >= 0;) {
    double middle = (start[slot->nearest_sample] + start[next]) / 2;
    if (middle > time) {
      if (middle < cursor->until) cursor->until = middle;
      break;
    }
    slot->nearest_sample = next;
  }
  cursor->frame = cursor->samples->frame[slot->nearest_sample];
}
