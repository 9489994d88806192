/* Turns R's contexts into frames with names and lines, under the same rules as contexts.h. */
#include "r/live/stack.h"

#include "host/stacks.h"
#include "r/entries.h"
#include "r/live/contexts.h"

#include <Rversion.h>
#include <string.h>

#if R_VERSION < R_Version(4, 5, 0)
#define R_ClosureEnv CLOENV
#define R_ParentEnv ENCLOS
#endif

enum { MAX_DEPTH = 512, NAME_BYTES = 128, CODE_BYTES = 240 };

static struct { SEXP namespace, spec, srcref, srcfile, filename, lines; } symbols;

/* The last stack, outermost first. Most of the next one is the same, and need not be looked up. */
static struct {
  rcuda_r_frame frame;
  SEXP package_file; /* the srcfile of a package's function that has one */
  int32_t stack;
} previous[MAX_DEPTH];
static int previous_depth;
static bool is_checked;

static const char *first_string(SEXP strings) {
  return TYPEOF(strings) == STRSXP && !ALTREP(strings) && XLENGTH(strings) > 0
             ? CHAR(STRING_ELT(strings, 0))
             : NULL;
}

/* It must not force a promise, which would run R code. */
static SEXP variable_in(SEXP environment, SEXP symbol) {
#if R_VERSION < R_Version(4, 6, 0)
  return Rf_findVarInFrame(environment, symbol);
#else
  bool is_plain = R_GetBindingType(symbol, environment) == R_BindingTypeValue;
  return is_plain ? R_getVar(symbol, environment, FALSE) : R_NilValue;
#endif
}

static const char *package_of(SEXP function) {
  if (TYPEOF(function) != CLOSXP) return "base"; /* the context that eval() begins */
  for (SEXP scope = R_ClosureEnv(function); scope != R_GlobalEnv && scope != R_EmptyEnv;
       scope = R_ParentEnv(scope)) {
    if (scope == R_BaseNamespace || scope == R_BaseEnv) return "base";
    /* A lookup in an S4 object may allocate, and no namespace is an object. */
    SEXP description = Rf_isObject(scope) ? R_NilValue : variable_in(scope, symbols.namespace);
    if (TYPEOF(description) == ENVSXP) return first_string(variable_in(description, symbols.spec));
  }
  return NULL;
}

static void append(char *text, size_t capacity, rcuda_span more) {
  size_t used = strlen(text);
  size_t size = more.size < capacity - used ? more.size : capacity - used - 1;
  memcpy(text + used, more.text, size);
  text[used + size] = '\0';
}

/* f, package::f or object$method. */
static const char *name_of(SEXP head, char *text) {
  if (TYPEOF(head) == SYMSXP) return CHAR(PRINTNAME(head));
  if (TYPEOF(head) != LANGSXP || Rf_length(head) != 3 || TYPEOF(CADDR(head)) != SYMSXP)
    return "<anonymous>";
  const char *last = CHAR(PRINTNAME(CADDR(head)));
  if (CAR(head) != R_DollarSymbol || TYPEOF(CADR(head)) != SYMSXP) return last;
  text[0] = '\0';
  append(text, NAME_BYTES, rcuda_span_of(CHAR(PRINTNAME(CADR(head)))));
  append(text, NAME_BYTES, rcuda_span_of("$"));
  append(text, NAME_BYTES, rcuda_span_of(last));
  return text;
}

/* A srcfile holds a string for each line or, at the console, one for them all. */
static const char *line_of(SEXP srcfile, int number, char *text) {
  SEXP lines = variable_in(srcfile, symbols.lines);
  if (!first_string(lines) || number < 1 || (XLENGTH(lines) > 1 && number > XLENGTH(lines)))
    return NULL;
  rcuda_span rest = rcuda_span_of(CHAR(STRING_ELT(lines, XLENGTH(lines) > 1 ? number - 1 : 0)));
  for (int i = 1; i < number && XLENGTH(lines) == 1; i++)
    rcuda_span_take(&rest, '\n');
  text[0] = '\0';
  append(text, CODE_BYTES, rcuda_span_trim(rcuda_span_take(&rest, '\n')));
  return text;
}

/* A package has srcrefs only if it was installed or loaded with them. Its code may then run in
 * another frame, as a promise, but one of its functions is on the stack. */
static bool is_users_file(SEXP srcfile, int depth) {
  for (int i = 0; i <= depth; i++) {
    if (previous[i].package_file == srcfile) return false;
  }
  return TYPEOF(srcfile) == ENVSXP;
}

static int32_t look_up(int depth) {
  const rcuda_r_frame *r_frame = &previous[depth].frame;
  rcuda_frame frame = {.parent = depth > 0 ? previous[depth - 1].stack : 0};
  char name[NAME_BYTES];
  char code[CODE_BYTES];
  if (depth > 0 && frame.parent == 0) return 0;

  previous[depth].package_file = NULL;
  if (r_frame->function) {
    frame.name = name_of(TYPEOF(r_frame->call) == LANGSXP ? CAR(r_frame->call) : R_NilValue, name);
    frame.package = package_of(r_frame->function);
    SEXP definition = frame.package ? Rf_getAttrib(r_frame->function, symbols.srcref) : R_NilValue;
    if (definition != R_NilValue)
      previous[depth].package_file = Rf_getAttrib(definition, symbols.srcfile);
  }
  SEXP srcref = rcuda_srcref_at(r_frame->place);
  SEXP srcfile = srcref ? Rf_getAttrib(srcref, symbols.srcfile) : NULL;
  if (srcref && is_users_file(srcfile, depth)) {
    /* The seventh number is the line before any #line directive. */
    frame.line = INTEGER(srcref)[0];
    frame.file = first_string(variable_in(srcfile, symbols.filename));
    frame.code = line_of(srcfile, INTEGER(srcref)[XLENGTH(srcref) >= 8 ? 6 : 0], code);
  }
  return rcuda_stacks_add(&frame);
}

static bool is_same(const rcuda_r_frame *a, const rcuda_r_frame *b) {
  return a->call == b->call && a->function == b->function && a->place.code == b->place.code &&
         a->place.position == b->place.position;
}

static int32_t read_stack(bool is_in_signal) {
  static rcuda_r_frame frames[MAX_DEPTH];
  /* In a stack that was too deep to read whole, the frames' depths are not the true ones. */
  int n_outer = previous_depth < MAX_DEPTH ? previous_depth : 0;
  int count = rcuda_read_contexts(frames, MAX_DEPTH, &n_outer, is_in_signal);
  if (n_outer + count > MAX_DEPTH) {
    n_outer = 0;
    count = rcuda_read_contexts(frames, MAX_DEPTH, &n_outer, is_in_signal);
  }
  bool has_changed = false;
  for (int depth = n_outer; depth < n_outer + count; depth++) {
    const rcuda_r_frame *frame = &frames[n_outer + count - 1 - depth];
    rcuda_remember_frame(frame, depth);
    has_changed = has_changed || depth >= previous_depth || !is_same(&previous[depth].frame, frame);
    if (!has_changed) continue;
    previous[depth].frame = *frame;
    previous[depth].stack = look_up(depth);
  }
  previous_depth = n_outer + count;
  return previous[previous_depth - 1].stack;
}

static void forget(void) {
  previous_depth = 0;
}

const rcuda_stack_source *rcuda_r_stack_source(void) {
  static const rcuda_stack_source source = {forget, read_stack, rcuda_r_is_collecting};
  return is_checked ? &source : NULL;
}

/* Called from a known line of a byte-compiled function, whose own call it is given. */
SEXP rcuda_c_check_stack(SEXP call, SEXP line_sexp) {
  symbols.namespace = Rf_install(".__NAMESPACE__.");
  symbols.spec = Rf_install("spec");
  symbols.srcref = Rf_install("srcref");
  symbols.srcfile = Rf_install("srcfile");
  symbols.filename = Rf_install("filename");
  symbols.lines = Rf_install("lines");
  rcuda_r_frame frames[2];
  SEXP srcref = NULL;
  if (rcuda_contexts_are_readable(call) && rcuda_read_contexts(frames, 2, &(int){0}, false) == 2)
    srcref = rcuda_srcref_at(frames[0].place);
  is_checked = srcref && INTEGER(srcref)[0] == Rf_asInteger(line_sexp);
  return Rf_ScalarLogical(is_checked);
}
