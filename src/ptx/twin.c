#include "ptx/twin.h"

#include "ptx/exits.h"

#include <stdio.h>
#include <stdlib.h>

/* Each piece has a scope of its own, and keeps nothing in a register while the kernel runs. */
#define OPEN_SCOPE                                                                                 \
  "\n{\n"                                                                                          \
  ".reg .pred %rcuda_p;\n"                                                                         \
  ".reg .b32 %rcuda_a, %rcuda_b, %rcuda_c;\n"                                                      \
  ".reg .b64 %rcuda_now, %rcuda_stamp, %rcuda_first, %rcuda_sm;\n"

#define FIND_STAMP                                                                                 \
  "mov.u32 %rcuda_a, %ctaid.z;\n"                                                                  \
  "mov.u32 %rcuda_b, %nctaid.y;\n"                                                                 \
  "mov.u32 %rcuda_c, %ctaid.y;\n"                                                                  \
  "mad.lo.u32 %rcuda_a, %rcuda_a, %rcuda_b, %rcuda_c;\n"                                           \
  "mov.u32 %rcuda_b, %nctaid.x;\n"                                                                 \
  "mov.u32 %rcuda_c, %ctaid.x;\n"                                                                  \
  "mad.lo.u32 %rcuda_a, %rcuda_a, %rcuda_b, %rcuda_c;\n"                                           \
  "ld.param.u64 %rcuda_stamp, [rcuda_stamps];\n"                                                   \
  "mad.wide.u32 %rcuda_stamp, %rcuda_a, 16, %rcuda_stamp;\n"

/* The block's first thread writes the whole stamp. Any end that this overwrites is earlier than
 * that thread's own. The timer is read last here, and first at the end, to leave our own work out.
 */
/* clang-format off */
static const char stamp_start[] =
    OPEN_SCOPE
    "mov.u32 %rcuda_a, %tid.x;\n"
    "mov.u32 %rcuda_b, %tid.y;\n"
    "mov.u32 %rcuda_c, %tid.z;\n"
    "or.b32 %rcuda_a, %rcuda_a, %rcuda_b;\n"
    "or.b32 %rcuda_a, %rcuda_a, %rcuda_c;\n"
    "setp.ne.u32 %rcuda_p, %rcuda_a, 0;\n"
    "@%rcuda_p bra rcuda_started;\n"
    FIND_STAMP
    "mov.u32 %rcuda_a, %smid;\n"
    "cvt.u64.u32 %rcuda_sm, %rcuda_a;\n"
    "mov.u64 %rcuda_now, %globaltimer;\n"
    "shl.b64 %rcuda_first, %rcuda_now, 16;\n"
    "or.b64 %rcuda_first, %rcuda_first, %rcuda_sm;\n"
    "st.volatile.global.v2.u64 [%rcuda_stamp], {%rcuda_first, %rcuda_now};\n"
    "rcuda_started:\n"
    "}\n";

/* The lowest of the lanes in %rcuda_a stamps for them all. */
static const char stamp_end[] =
    "mov.u64 %rcuda_now, %globaltimer;\n"
    "mov.u32 %rcuda_b, %lanemask_lt;\n"
    "and.b32 %rcuda_a, %rcuda_a, %rcuda_b;\n"
    "setp.eq.u32 %rcuda_p, %rcuda_a, 0;\n"
    FIND_STAMP
    "@%rcuda_p red.global.max.u64 [%rcuda_stamp+8], %rcuda_now;\n";
/* clang-format on */

typedef struct {
  const char *find_lanes; /* puts the active ones in %rcuda_a */
  const char *vote_any, *vote_lanes;
} dialect;

static const dialect before_6_2 = {
    "setp.eq.u32 %rcuda_p, 0, 0;\nvote.ballot.b32 %rcuda_a, %rcuda_p;\n", "vote.any.pred", ""};
static const dialect since_6_2 = {"activemask.b32 %rcuda_a;\n", "vote.sync.any.pred", ", %rcuda_a"};

static const dialect *dialect_of(rcuda_span ptx) {
  for (rcuda_span token; (token = rcuda_ptx_token(&ptx)).size > 0;) {
    if (!rcuda_span_equals(token, ".version")) continue;
    rcuda_span version = rcuda_ptx_token(&ptx);
    bool is_old =
        version.size == 3 && (version.text[0] < '6' || rcuda_span_equals(version, "6.0") ||
                              rcuda_span_equals(version, "6.1"));
    return is_old ? &before_6_2 : &since_6_2;
  }
  return &since_6_2;
}

/* Whether a token is one of the words, with or without modifiers after it. */
static bool mentions(rcuda_span text, const char *const *words) {
  for (rcuda_span token; (token = rcuda_ptx_token(&text)).size > 0;) {
    for (const char *const *word = words; *word; word++) {
      if (!rcuda_span_starts(token, *word)) continue;
      rcuda_span rest = rcuda_span_from(token, rcuda_span_of(*word).size);
      if (rest.size == 0 || rest.text[0] == '.') return true;
    }
  }
  return false;
}
#define MENTIONS(text, ...) mentions(text, (const char *const[]){__VA_ARGS__, NULL})

static bool a_function_exits(rcuda_span ptx) {
  const char *outside = ptx.text;
  for (rcuda_ptx_kernel kernel; rcuda_ptx_next_kernel(&ptx, &kernel); outside = ptx.text) {
    if (MENTIONS(((rcuda_span){outside, (size_t)(kernel.name.text - outside)}), "exit"))
      return true;
  }
  return MENTIONS(((rcuda_span){outside, (size_t)(ptx.text - outside)}), "exit");
}

/* A twin would be wrong if a thread exits in a function (it misses that end), if the body declares
 * a variable (it gets its own copy), or if blocks are cancelled or not counted by the grid. */
static bool can_have_twin(const rcuda_ptx_kernel *kernel, bool functions_exit) {
  return !(functions_exit && MENTIONS(kernel->body, "call")) &&
         !MENTIONS(kernel->body, ".global", ".const", "clusterlaunchcontrol") &&
         !MENTIONS(kernel->directives, ".blocksareclusters");
}

static bool threads_wait_for_each_other(rcuda_span body) {
  return MENTIONS(body, "bar", "barrier", "mbarrier", "shfl", "vote", "match", "redux", "elect",
                  "mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix", "call");
}

static void put(FILE *out, const char *first, const char *end) {
  fwrite(first, 1, (size_t)(end - first), out);
}

static void put_span(FILE *out, rcuda_span span) {
  put(out, span.text, span.text + span.size);
}

/* Where threads wait for each other, a warp must not be split: so all of it stamps if any of it
 * leaves. An early stamp is harmless, as the latest wins. */
static void put_exit(FILE *out, const rcuda_ptx_exit *way_out, const dialect *ptx, bool may_split) {
  rcuda_span predicate = way_out->predicate;
  fputs(OPEN_SCOPE, out);
  if (predicate.size > 0 && may_split) {
    fprintf(out, "@%s%.*s bra rcuda_stays;\n", way_out->is_negated ? "" : "!", (int)predicate.size,
            predicate.text);
  } else if (predicate.size > 0) {
    fprintf(out, "%s%s %%rcuda_p, %s%.*s%s;\n@!%%rcuda_p bra.uni rcuda_stays;\n", ptx->find_lanes,
            ptx->vote_any, way_out->is_negated ? "!" : "", (int)predicate.size, predicate.text,
            ptx->vote_lanes);
  }
  fprintf(out, "%s%s", ptx->find_lanes, stamp_end);
  /* Leaving from here keeps the stamp out of a loop that the exit is in. */
  if (may_split && way_out->jump.size > 0) put_span(out, way_out->jump);
  fputs("\nrcuda_stays:\n}\n", out);
}

static void put_head(FILE *out, const rcuda_ptx_kernel *kernel, int max_registers) {
  rcuda_span parameters = kernel->parameters;
  fputs("\n.visible .entry " RCUDA_TWIN_PREFIX, out);
  put_span(out, kernel->name);
  fputs("(", out);
  put_span(out, parameters);
  fprintf(out, "%s.param .u64 rcuda_stamps)", rcuda_ptx_token(&parameters).size > 0 ? ", " : "");
  put_span(out, kernel->directives);
  if (max_registers > 0) fprintf(out, "\n.maxnreg %d\n", max_registers);
}

static bool put_body(FILE *out, rcuda_span body, const dialect *ptx) {
  rcuda_ptx_exit *exits;
  size_t n_exits;
  bool may_split = !threads_wait_for_each_other(body);
  bool has_exits = rcuda_ptx_find_exits(body, may_split, &exits, &n_exits);
  const char *done = body.text;
  fprintf(out, "{%s", stamp_start);
  for (size_t i = 0; i < n_exits; i++) {
    put(out, done, exits[i].position);
    put_exit(out, &exits[i], ptx, may_split);
    done = exits[i].position;
  }
  put(out, done, body.text + body.size);
  fputs("}\n", out);
  free(exits);
  return has_exits;
}

char *rcuda_ptx_with_twins(rcuda_span ptx, const int *max_registers, size_t n_limits) {
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out) return NULL;
  put_span(out, ptx);
  const dialect *version = dialect_of(ptx);
  bool functions_exit = a_function_exits(ptx);
  bool is_whole = true;
  rcuda_ptx_kernel kernel;
  for (size_t i = 0; is_whole && rcuda_ptx_next_kernel(&ptx, &kernel); i++) {
    if (!can_have_twin(&kernel, functions_exit)) continue;
    put_head(out, &kernel, i < n_limits ? max_registers[i] : 0);
    is_whole = put_body(out, kernel.body, version);
  }
  is_whole = is_whole && !ferror(out);
  if (fclose(out) == 0 && is_whole) return text;
  free(text);
  return NULL;
}

const char *rcuda_without_twin_prefix(const char *symbol) {
  size_t size = strlen(RCUDA_TWIN_PREFIX);
  return strncmp(symbol, RCUDA_TWIN_PREFIX, size) == 0 ? symbol + size : symbol;
}
