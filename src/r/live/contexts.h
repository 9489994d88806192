/* Reads R's own record of its call stack, which is not part of its API.
 *
 * It runs in CUPTI callbacks and signal handlers. So nothing here allocates, evaluates, signals or
 * even PROTECTs: the interrupted code may be doing so. */
#ifndef RCUDA_CONTEXTS_H
#define RCUDA_CONTEXTS_H

#include "r/live/objects.h"

/* Where a frame is in its code: a srcref, or byte code and one of its instructions. R gives that by
 * its address or else by its index. */
typedef struct {
  SEXP code;
  const char *address;
  ptrdiff_t index;
} rcuda_r_place;

typedef struct {
  SEXP call, function, environment; /* NULL for the top level */
  rcuda_r_place place;
  void *context;
} rcuda_r_frame;

/* Whether this R lays its contexts out as we expect. Call it from byte code, inside `call`. */
bool rcuda_contexts_are_readable(SEXP call);

/* On R's thread, innermost first. Returns how many; past `capacity`, the outer ones are left out.
 * It stops early at a frame that was remembered at a depth below *n_outer, and sets that to how
 * many it left unread. */
int rcuda_read_contexts(rcuda_r_frame *frames, int capacity, int *n_outer);
void rcuda_remember_frame(const rcuda_r_frame *frame, int depth);

/* The same on another thread, and whole. R may be changing them meanwhile: the result is then 0, or
 * frames that a second copy does not confirm. */
int rcuda_copy_contexts(rcuda_r_frame *frames, int capacity);

/* The innermost function that R is in, and on.exit() for that call if it has set none.
 * `expressions` is a pairlist that the caller keeps alive. */
SEXP rcuda_running_function(void);
void rcuda_run_on_return(SEXP expressions);

/* False in the moment of a call or return, when the instruction is still another function's. */
bool rcuda_place_is_settled(rcuda_peeker *peeker, rcuda_r_place place);

SEXP rcuda_srcref_at(rcuda_peeker *peeker, rcuda_r_place place); /* NULL where there is none */
bool rcuda_r_is_collecting(void);

#endif
