#include "timeline/calls.h"

bool rcuda_mark_in_call(const rcuda_calls *calls, const double *times, size_t size, int *is_in) {
  double latest_start = -INFINITY, reach = -INFINITY;
  size_t next = 0;
  for (size_t i = 0; i < calls->size; i++) {
    if (!rcuda_call_counts(calls, i)) continue;
    if (calls->start[i] < latest_start) return false;
    latest_start = calls->start[i];
    for (; next < size && times[next] < latest_start; next++)
      is_in[next] = times[next] < reach;
    double end = latest_start + calls->duration[i];
    if (end > reach) reach = end;
  }
  for (; next < size; next++)
    is_in[next] = times[next] < reach;
  return true;
}
