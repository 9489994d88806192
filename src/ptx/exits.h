/* Finds the last thing that a thread does before it leaves a kernel, on each way out.
 *
 * Compilers send every return to one shared `ret`. Code put there would make threads that return
 * early wait for the rest of their warp, which may be waiting for them at a barrier. So code goes
 * on each way to it instead. */
#ifndef RCUDA_PTX_EXITS_H
#define RCUDA_PTX_EXITS_H

#include "ptx/syntax.h"

typedef struct {
  const char *position; /* between two statements */
  rcuda_span predicate; /* empty, or it says which threads leave from here */
  bool is_negated;
  rcuda_span jump; /* if those threads jump, the instruction without its predicate */
} rcuda_ptx_exit;

/* In the order of the text. The caller frees *exits. False when memory runs out. Unless the warp
 * `may_split`, an exit comes before any branch that divides the leaving threads from the others. */
bool rcuda_ptx_find_exits(rcuda_span body, bool may_split, rcuda_ptx_exit **exits, size_t *n_exits);

#endif
