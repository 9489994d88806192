#include "r/live/contexts.h"

#include <Rversion.h>
#include <dlfcn.h>
#include <setjmp.h>
#include <string.h>

/* The head of R's RCNTXT. */
typedef struct context {
  struct context *next;
  int kind;
  sigjmp_buf jump_buffer;
  int unused_depths[2];
  SEXP arguments, function, caller, call, environment, on_exit;
  void (*cleanup)(void *);
  uintptr_t cleanup_data;
  void *unused_mark;
  int unused_flags[3];
  SEXP byte_code;
  void **const *program_counter;
#if R_VERSION >= R_Version(4, 4, 0)
  ptrdiff_t position;
  void *unused_frame;
#endif
  void *unused_stacks[5];
  SEXP srcref;
} context;

enum { FUNCTION_CONTEXT = 4 };

/* Looked up by name: an R that hides one must cost us the stacks, not stop the package loading. */
static context **innermost;
static SEXP *in_byte_code;
static const int *interrupts_are_suspended;
static int (*gc_is_running)(void);

static SEXP save(void *data) {
  context *copy = data;
  const context *pushed = *innermost;
  memcpy(&copy->byte_code, &pushed->byte_code, sizeof(context) - offsetof(context, byte_code));
  copy->next = pushed->next;
  return R_NilValue;
}

static SEXP save_and_leave(void *data) {
  context *copy = data;
  save(copy);
  *innermost = copy->next;
  siglongjmp(copy->jump_buffer, 1);
}

static void do_nothing(void *unused) {
  (void)unused;
}

/* R keeps the running line in hidden variables, and copies them into each context that it begins.
 * So we have it begin one. A signal handler must leave by a jump before R goes on to PROTECT the
 * result. A launch does not, as the CPU would then mispredict every return out of the driver. */
static void read_present(context *present, bool is_in_signal) {
  present->kind = 0;
  if (!is_in_signal) {
    R_ExecWithCleanup(save, present, do_nothing, NULL);
  } else if (sigsetjmp(present->jump_buffer, 0) == 0) {
    R_ExecWithCleanup(save_and_leave, present, NULL, NULL);
  }
}

static context *innermost_call(void) {
  context *call = *innermost;
  while (call->next && !(call->kind & FUNCTION_CONTEXT))
    call = call->next;
  return call;
}

bool rcuda_contexts_are_readable(SEXP call) {
  innermost = dlsym(RTLD_DEFAULT, "R_GlobalContext");
  in_byte_code = dlsym(RTLD_DEFAULT, "R_InBCInterpreter");
  interrupts_are_suspended = dlsym(RTLD_DEFAULT, "R_interrupts_suspended");
  void *gc_address = dlsym(RTLD_DEFAULT, "R_gc_running");
  memcpy(&gc_is_running, &gc_address, sizeof gc_address);
  if (!innermost || !in_byte_code || !interrupts_are_suspended) return false;

  /* Pointers are only compared until they have proved to be what we think. */
  const context *caller = innermost_call();
  context present;
  read_present(&present, false);
  return present.srcref == *in_byte_code && TYPEOF(present.byte_code) == BCODESXP &&
         TYPEOF(caller->call) == LANGSXP && CAR(caller->call) == CAR(call);
}

/* Every launch runs this for every frame, so it leaves R's objects, and their cache lines, alone.
 */
static rcuda_r_place place_saved_in(const context *saved) {
  if (saved->srcref != *in_byte_code) return (rcuda_r_place){saved->srcref, 0};
  if (!saved->byte_code || !saved->program_counter) return (rcuda_r_place){R_NilValue, 0};
#if R_VERSION >= R_Version(4, 4, 0)
  return (rcuda_r_place){saved->byte_code, saved->position};
#else
  return (rcuda_r_place){saved->byte_code, (ptrdiff_t)*saved->program_counter};
#endif
}

static ptrdiff_t instruction_at(rcuda_r_place place) {
#if R_VERSION >= R_Version(4, 4, 0)
  return place.position;
#else
  /* Each instruction and operand is as wide as a pointer. */
  return (place.position - (ptrdiff_t)INTEGER(CAR(place.code))) / (ptrdiff_t)sizeof(void *);
#endif
}

/* Reading 25 frames costs a launch 10 %, so those that were there the last time are not read again.
 * To tell them from new calls at the same address, we leave this in the cleanup slot, which R
 * clears when a call begins and never uses for a function. */
static void was_read(void *depth) {
  (void)depth;
}

static bool is_known(const context *call, int n_known) {
  return call->cleanup == was_read && call->cleanup_data < (uintptr_t)n_known;
}

int rcuda_read_contexts(rcuda_r_frame *frames, int capacity, int *n_outer, bool is_in_signal) {
  context present;
  read_present(&present, is_in_signal);
  /* A context holds the place that its caller had reached. Rprof's own ones hold none. */
  rcuda_r_place place = {NULL, 0};
  int count = 0;
  context *saved = &present;
  for (; saved->next && count < capacity - 1; saved = saved->next) {
    if (saved->kind & FUNCTION_CONTEXT) {
      frames[count++] = (rcuda_r_frame){saved->call, saved->function, place, saved};
      place.code = NULL;
      if (is_known(saved, *n_outer)) {
        *n_outer = (int)saved->cleanup_data;
        return count;
      }
    }
    if (!place.code) place = place_saved_in(saved);
  }
  *n_outer = 0;
  frames[count++] = (rcuda_r_frame){NULL, NULL, place, NULL};
  return count;
}

void rcuda_remember_frame(const rcuda_r_frame *frame, int depth) {
  context *call = frame->context;
  if (!call || (call->cleanup && call->cleanup != was_read)) return;
  call->cleanup = was_read;
  call->cleanup_data = (uintptr_t)depth;
}

SEXP rcuda_running_function(void) {
  const context *call = innermost_call();
  return call->next ? call->function : R_NilValue;
}

void rcuda_run_on_return(SEXP expressions) {
  context *call = innermost_call();
  if (call->on_exit == R_NilValue) call->on_exit = expressions;
}

static bool is_srcref_index(SEXP constant) {
  if (TYPEOF(constant) != INTSXP) return false;
  SEXP class = Rf_getAttrib(constant, R_ClassSymbol);
  return TYPEOF(class) == STRSXP && XLENGTH(class) == 1 &&
         strcmp(CHAR(STRING_ELT(class, 0)), "srcrefsIndex") == 0;
}

/* The compiler ends its constants with a table from each position to the constant that is its
 * srcref. */
static SEXP srcref_in_byte_code(rcuda_r_place place) {
  SEXP constants = CDR(place.code);
  R_xlen_t count = XLENGTH(constants);
  ptrdiff_t at = instruction_at(place);
  for (R_xlen_t i = count - 1; i >= 0 && i >= count - 4; i--) {
    SEXP index = VECTOR_ELT(constants, i);
    if (!is_srcref_index(index) || at < 0 || at >= XLENGTH(index)) continue;
    int constant = INTEGER(index)[at];
    if (constant >= 0 && constant < count) return VECTOR_ELT(constants, constant);
  }
  return R_NilValue;
}

SEXP rcuda_srcref_at(rcuda_r_place place) {
  if (!place.code) return NULL;
  SEXP srcref = TYPEOF(place.code) == BCODESXP ? srcref_in_byte_code(place) : place.code;
  return TYPEOF(srcref) == INTSXP && !ALTREP(srcref) && XLENGTH(srcref) >= 4 ? srcref : NULL;
}

/* R 4.6 hides R_gc_running. The collector suspends interrupts, which little else does for long. */
bool rcuda_r_is_collecting(void) {
  return gc_is_running ? gc_is_running() : *(const volatile int *)interrupts_are_suspended;
}
