#include "ranges/ranges.h"

#include <stdatomic.h>
#include <string.h>

/* Deeper ranges are counted but not named, and a longer path is cut. */
enum { MAX_DEPTH = 64, MAX_PATH_BYTES = 2048 };

static _Atomic(rcuda_range_listener *) listener;
static atomic_uint listeners_so_far;

static _Thread_local struct {
  char path[MAX_PATH_BYTES];
  uint16_t ends[MAX_DEPTH + 1]; /* of the path, at each depth */
  int depth;
  unsigned announced_to;
} stack;

void rcuda_ranges_listen(rcuda_range_listener *new_listener) {
  listeners_so_far++;
  listener = new_listener;
}

static void tell(int depth, bool has_opened) {
  rcuda_range_listener *current = listener;
  if (!current || depth > MAX_DEPTH || (depth == MAX_DEPTH && !has_opened)) return;
  int name_offset = has_opened ? stack.ends[depth - 1] + (depth > 1) : -1;
  current((rcuda_span){stack.path, stack.ends[depth]}, depth, name_offset);
}

void rcuda_ranges_announce(void) {
  if (!listener || stack.announced_to == listeners_so_far) return;
  stack.announced_to = listeners_so_far;
  for (int depth = 1; depth <= stack.depth; depth++)
    tell(depth, true);
}

int rcuda_range_push(const char *name) {
  rcuda_ranges_announce();
  if (stack.depth < MAX_DEPTH) {
    size_t end = stack.ends[stack.depth];
    if (stack.depth > 0 && end < MAX_PATH_BYTES) stack.path[end++] = '/';
    size_t size = strnlen(name, MAX_PATH_BYTES - end);
    memcpy(stack.path + end, name, size);
    stack.ends[stack.depth + 1] = (uint16_t)(end + size);
  }
  tell(++stack.depth, true);
  return stack.depth - 1;
}

int rcuda_range_pop(void) {
  if (stack.depth == 0) return -1;
  rcuda_ranges_announce();
  tell(--stack.depth, false);
  return stack.depth;
}

void rcuda_range_pop_to(int depth) {
  while (stack.depth > depth)
    rcuda_range_pop();
}
