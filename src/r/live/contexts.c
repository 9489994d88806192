#include "r/live/contexts.h"

#include <Rversion.h>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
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
  const char *const *program_counter;
#if R_VERSION >= R_Version(4, 4, 0)
  ptrdiff_t instruction;
  void *unused_frame;
#endif
  void *unused_stacks[3];
  uintptr_t node_stack_top;
  void *unused_protection;
  SEXP srcref;
} context;

enum { FUNCTION_CONTEXT = 4 };

/* Linux maps nothing else this near to the main thread's stack, whatever the stack's limit. */
enum { MOST_STACK_BYTES = 64 << 20 };

/* Looked up by name: an R that hides one must cost us the stacks, not stop the package loading. */
static context *volatile *innermost;
static volatile SEXP *present_srcref;
static SEXP *in_byte_code;
static const int *interrupts_are_suspended;
static int (*gc_is_running)(void);

/* R hides these two, so they are found by their values. */
static volatile SEXP *present_byte_code;
static const char *const *volatile *present_program_counter;

/* Contexts lie on the C stack and, from R 4.4, on byte code's stack. Neither is ever unmapped. */
typedef struct {
  uintptr_t start, end;
} memory_range;
static memory_range c_stack, node_stack;
static const context *top_level;

static bool holds(memory_range range, const volatile void *pointer, size_t size) {
  uintptr_t start = (uintptr_t)pointer;
  return start >= range.start && start < range.end && size <= range.end - start &&
         start % sizeof(void *) == 0;
}

static memory_range segment_of(const struct dl_phdr_info *library, int index) {
  const ElfW(Phdr) *segment = &library->dlpi_phdr[index];
  uintptr_t start = library->dlpi_addr + segment->p_vaddr;
  return (memory_range){start, segment->p_type == PT_LOAD ? start + segment->p_memsz : start};
}

typedef struct {
  uintptr_t code; /* an address in the library to search */
  const void *value;
  void *found;
  int n_found;
} variable_search;

static int search_library(struct dl_phdr_info *library, size_t size, void *data) {
  (void)size;
  variable_search *search = data;
  bool is_wanted = false;
  for (int i = 0; i < library->dlpi_phnum; i++) {
    memory_range segment = segment_of(library, i);
    is_wanted = is_wanted || (search->code >= segment.start && search->code < segment.end);
  }
  for (int i = 0; is_wanted && i < library->dlpi_phnum; i++) {
    if (!(library->dlpi_phdr[i].p_flags & PF_W)) continue;
    memory_range segment = segment_of(library, i);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    for (void **word = (void **)segment.start; holds(segment, word, sizeof *word); word++) {
      if (*word != search->value) continue;
      search->found = word;
      search->n_found++;
    }
  }
  return is_wanted;
}

/* The one variable of R's that holds `value`, or NULL. */
static void *variable_holding(const void *value, const void *r_code) {
  variable_search search = {.code = (uintptr_t)r_code, .value = value};
  dl_iterate_phdr(search_library, &search);
  return search.n_found == 1 ? search.found : NULL;
}

/* R has just begun a context, and so has copied its hidden variables into it. */
static SEXP find_hidden_variables(void *unused) {
  (void)unused;
  const context *begun = *innermost;
  if (begun->srcref == *in_byte_code && holds(c_stack, begun->program_counter, sizeof(void *))) {
    present_byte_code = variable_holding(begun->byte_code, __builtin_return_address(0));
    present_program_counter = variable_holding(begun->program_counter, __builtin_return_address(0));
  }
  return R_NilValue;
}

static void do_nothing(void *unused) {
  (void)unused;
}

static void find_stacks(void) {
  pthread_attr_t attributes;
  void *lowest = NULL;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
  }
  c_stack.end = (uintptr_t)lowest + size;
  c_stack.start = c_stack.end - (size < MOST_STACK_BYTES ? size : MOST_STACK_BYTES);

  for (top_level = *innermost; top_level->next;)
    top_level = top_level->next;
  const uintptr_t *end = dlsym(RTLD_DEFAULT, "R_BCNodeStackEnd");
  if (end && *end - top_level->node_stack_top < MOST_STACK_BYTES)
    node_stack = (memory_range){top_level->node_stack_top, *end};
}

static context *innermost_call(void) {
  context *call = *innermost;
  while (call->next && !(call->kind & FUNCTION_CONTEXT))
    call = call->next;
  return call;
}

bool rcuda_contexts_are_readable(SEXP call) {
  innermost = dlsym(RTLD_DEFAULT, "R_GlobalContext");
  present_srcref = dlsym(RTLD_DEFAULT, "R_Srcref");
  in_byte_code = dlsym(RTLD_DEFAULT, "R_InBCInterpreter");
  interrupts_are_suspended = dlsym(RTLD_DEFAULT, "R_interrupts_suspended");
  void *gc_address = dlsym(RTLD_DEFAULT, "R_gc_running");
  memcpy(&gc_is_running, &gc_address, sizeof gc_address);
  if (!innermost || !present_srcref || !in_byte_code || !interrupts_are_suspended) return false;

  /* Pointers are only compared until they have proved to be what we think. */
  find_stacks();
  R_ExecWithCleanup(find_hidden_variables, NULL, do_nothing, NULL);
  const context *caller = innermost_call();
  return present_byte_code && present_program_counter && TYPEOF(*present_byte_code) == BCODESXP &&
         TYPEOF(caller->call) == LANGSXP && CAR(caller->call) == CAR(call);
}

/* Every launch runs this for every frame, so it leaves R's objects, and their cache lines, alone.
 */
static rcuda_r_place place_at(SEXP srcref, SEXP byte_code, const char *const *program_counter) {
  if (srcref != *in_byte_code) return (rcuda_r_place){.code = srcref};
  if (!byte_code || !holds(c_stack, program_counter, sizeof *program_counter))
    return (rcuda_r_place){.code = R_NilValue};
  return (rcuda_r_place){.code = byte_code, .address = *program_counter};
}

static rcuda_r_place present_place(void) {
  return place_at(*present_srcref, *present_byte_code, *present_program_counter);
}

/* A context holds the place that its caller had reached. Rprof's own ones hold none. */
static rcuda_r_place place_saved_in(const volatile context *saved) {
  rcuda_r_place place = place_at(saved->srcref, saved->byte_code, saved->program_counter);
#if R_VERSION >= R_Version(4, 4, 0)
  /* Calls from byte code to byte code share one program counter. */
  if (place.address) place = (rcuda_r_place){.code = place.code, .index = saved->instruction};
#endif
  return place;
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

int rcuda_read_contexts(rcuda_r_frame *frames, int capacity, int *n_outer) {
  rcuda_r_place place = present_place();
  int count = 0;
  for (context *saved = *innermost; saved->next && count < capacity - 1; saved = saved->next) {
    if (saved->kind & FUNCTION_CONTEXT) {
      frames[count++] = (rcuda_r_frame){saved->call, saved->function, NULL, place, saved};
      place.code = NULL;
      if (is_known(saved, *n_outer)) {
        *n_outer = (int)saved->cleanup_data;
        return count;
      }
    }
    if (!place.code) place = place_saved_in(saved);
  }
  *n_outer = 0;
  frames[count++] = (rcuda_r_frame){.place = place};
  return count;
}

int rcuda_copy_contexts(rcuda_r_frame *frames, int capacity) {
  atomic_thread_fence(memory_order_acquire);
  const volatile context *saved = *innermost;
  rcuda_r_place place = present_place();
  if (saved != *innermost) return 0;
  int count = 0;
  /* What has been overwritten may lead round in a ring. */
  for (int n_seen = 0; saved != top_level && count < capacity - 1; n_seen++) {
    bool is_safe = holds(c_stack, saved, sizeof *saved) || holds(node_stack, saved, sizeof *saved);
    if (!is_safe || n_seen > 4 * capacity) return 0;
    if (saved->kind & FUNCTION_CONTEXT) {
      frames[count++] =
          (rcuda_r_frame){saved->call, saved->function, saved->environment, place, NULL};
      place.code = NULL;
    }
    if (!place.code) place = place_saved_in(saved);
    saved = saved->next;
  }
  frames[count++] = (rcuda_r_frame){.place = place};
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

static bool is_srcref_index(rcuda_peeker *peeker, SEXP constant) {
  if (rcuda_r_length(peeker, constant, INTSXP) == 0) return false;
  SEXP class = rcuda_r_attribute(peeker, constant, R_ClassSymbol);
  char name[16];
  rcuda_r_text(peeker, rcuda_r_element(peeker, class, STRSXP, 0), 0, name, sizeof name);
  return strcmp(name, "srcrefsIndex") == 0;
}

/* The compiler ends its constants with a table from each instruction to the constant that is its
 * srcref. Each instruction and operand is as wide as a pointer. */
static SEXP srcref_in_byte_code(rcuda_peeker *peeker, rcuda_r_object code, rcuda_r_place place) {
  SEXP constants = code.byte_code.constants;
  R_xlen_t count = rcuda_r_length(peeker, constants, VECSXP);
  for (R_xlen_t i = count - 1; i >= 0 && i >= count - 4; i--) {
    SEXP table = rcuda_r_element(peeker, constants, VECSXP, i);
    if (!is_srcref_index(peeker, table)) continue;
    const char *first = rcuda_r_read(peeker, code.byte_code.instructions).data;
    ptrdiff_t at =
        place.address ? (place.address - first) / (ptrdiff_t)sizeof(void *) : place.index;
    return rcuda_r_element(peeker, constants, VECSXP, rcuda_r_integer(peeker, table, at));
  }
  return NULL;
}

bool rcuda_place_is_settled(rcuda_peeker *peeker, rcuda_r_place place) {
  if (!place.address) return true;
  rcuda_r_object code =
      rcuda_r_read(peeker, rcuda_r_read(peeker, place.code).byte_code.instructions);
  return code.type == INTSXP && place.address >= code.data &&
         place.address <= code.data + (size_t)code.vector.length * sizeof(int);
}

SEXP rcuda_srcref_at(rcuda_peeker *peeker, rcuda_r_place place) {
  rcuda_r_object code = rcuda_r_read(peeker, place.code);
  SEXP srcref = code.type == BCODESXP ? srcref_in_byte_code(peeker, code, place) : place.code;
  return rcuda_r_length(peeker, srcref, INTSXP) >= 4 ? srcref : NULL;
}

/* R 4.6 hides R_gc_running. The collector suspends interrupts, which little else does for long. */
bool rcuda_r_is_collecting(void) {
  return gc_is_running ? gc_is_running() : *(const volatile int *)interrupts_are_suspended;
}
