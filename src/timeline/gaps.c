#include "timeline/gaps.h"

bool rcuda_find_gap_kinds(const rcuda_calls *calls, const double *times, size_t size,
                          double *kinds) {
  double latest_start = -INFINITY, reach = -INFINITY;
  int frame_before = 0;
  size_t next = 0;
  for (size_t i = 0; i < calls->size; i++) {
    if (!rcuda_call_counts(calls, i)) continue;
    if (calls->start[i] < latest_start) return false;
    latest_start = calls->start[i];
    for (; next < size && times[next] < latest_start; next++) {
      int64_t kind = rcuda_gap_kind(frame_before, calls->frame[i], latest_start - reach);
      kinds[next] = times[next] < reach ? RCUDA_IN_CALL : (double)kind;
    }
    double end = latest_start + calls->duration[i];
    if (end > reach) reach = end;
    frame_before = calls->frame[i];
  }
  for (; next < size; next++)
    kinds[next] = times[next] < reach ? RCUDA_IN_CALL : RCUDA_UNKNOWN_GAP;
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

size_t rcuda_gap_cursor_bytes(const rcuda_samples *samples) {
  return (sizeof(rcuda_gap_slot) << slot_bits_for(samples)) + samples->size * sizeof(int);
}

rcuda_gap_cursor rcuda_first_gap(const rcuda_samples *samples, void *zeroed_memory) {
  rcuda_gap_cursor cursor = {samples, slot_bits_for(samples), zeroed_memory, NULL};
  cursor.next_of_kind = (int *)(cursor.slots + ((size_t)1 << cursor.slot_bits));
  for (size_t i = samples->size; i-- > 0;) {
    int64_t kind = (int64_t)samples->gap_kind[i];
    if (kind <= 0) continue;
    rcuda_gap_slot *slot = rcuda_gap_slot_of(&cursor, kind);
    cursor.next_of_kind[i] = slot->kind == kind ? slot->nearest_sample : -1;
    *slot = (rcuda_gap_slot){kind, (int)i};
  }
  return cursor;
}
