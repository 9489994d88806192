#include "ptx/exits.h"

#include "base/array.h"

#include <stdlib.h>

typedef struct {
  rcuda_ptx_instruction at;
  bool is_end; /* a thread that gets here does nothing more */
} step;

typedef struct {
  step *steps;
  size_t n_steps;
  rcuda_span *end_labels;
  size_t n_end_labels;
} flow;

static bool is(const rcuda_ptx_instruction *instruction, const char *operation) {
  return rcuda_span_equals(instruction->operation, operation);
}

/* Scopes are not told apart. A label that two of them share can only add a harmless exit. */
static bool jumps_out(const flow *kernel, const rcuda_ptx_instruction *instruction) {
  if (!is(instruction, "bra")) return is(instruction, "ret") || is(instruction, "exit");
  rcuda_span target = instruction->operand;
  for (size_t i = 0; target.size > 0 && i < kernel->n_end_labels; i++) {
    if (rcuda_ptx_is_same(kernel->end_labels[i], target)) return true;
  }
  return false;
}

static bool falls_out(const flow *kernel, size_t index) {
  const rcuda_ptx_instruction *at = &kernel->steps[index].at;
  if (at->predicate.size == 0 && (is(at, "bra") || is(at, "trap"))) return false;
  return index + 1 == kernel->n_steps || kernel->steps[index + 1].is_end;
}

static bool mark_ends(flow *kernel) {
  bool has_changed = false;
  for (size_t i = kernel->n_steps; i-- > 0;) {
    step *each = &kernel->steps[i];
    if (each->is_end) continue;
    bool is_label = each->at.label.size > 0;
    each->is_end = is_label ? falls_out(kernel, i)
                            : each->at.predicate.size == 0 && jumps_out(kernel, &each->at);
    if (each->is_end && is_label) kernel->end_labels[kernel->n_end_labels++] = each->at.label;
    has_changed = has_changed || each->is_end;
  }
  return has_changed;
}

/* Its position is NULL if no thread leaves from this step. */
static rcuda_ptx_exit exit_at(const flow *kernel, size_t index, bool may_split) {
  const rcuda_ptx_instruction *at = &kernel->steps[index].at;
  rcuda_ptx_exit none = {0};
  if (kernel->steps[index].is_end || at->label.size > 0) return none;
  rcuda_ptx_exit before = {.position = at->text.text};
  bool jumps = jumps_out(kernel, at);
  bool falls = falls_out(kernel, index);
  if (is(at, "brx") || (jumps && falls)) return before; /* a table of jumps may lead anywhere */
  if (jumps) return (rcuda_ptx_exit){before.position, at->predicate, at->is_negated, at->unguarded};
  if (!falls) return none;
  if (is(at, "bra") && !may_split) {
    return (rcuda_ptx_exit){before.position, at->predicate, !at->is_negated, {0}};
  }
  return (rcuda_ptx_exit){.position = at->text.text + at->text.size};
}

bool rcuda_ptx_find_exits(rcuda_span body, bool may_split, rcuda_ptx_exit **exits,
                          size_t *n_exits) {
  flow kernel = {0};
  size_t capacity = 0;
  bool has_room = true;
  for (rcuda_ptx_instruction at; has_room && rcuda_ptx_next_instruction(&body, &at);) {
    has_room = rcuda_reserve(&kernel.steps, &capacity, kernel.n_steps + 1, sizeof(step));
    if (has_room) kernel.steps[kernel.n_steps++] = (step){at, false};
  }
  kernel.end_labels = calloc(kernel.n_steps + 1, sizeof *kernel.end_labels);
  *exits = calloc(kernel.n_steps + 1, sizeof **exits);
  *n_exits = 0;
  has_room = has_room && kernel.end_labels && *exits;
  while (has_room && mark_ends(&kernel))
    continue;
  for (size_t i = 0; has_room && i < kernel.n_steps; i++) {
    rcuda_ptx_exit found = exit_at(&kernel, i, may_split);
    if (found.position) (*exits)[(*n_exits)++] = found;
  }
  free(kernel.steps);
  free(kernel.end_labels);
  return has_room;
}
