#include "log/parse_checks.h"

#include <float.h>
#include <math.h>

typedef enum { KERNEL, COPY, MEMSET } operation_kind;

static operation_kind kind_of(rcuda_span method) {
  if (rcuda_ascii_lower(method.text[0]) != 'm' || !rcuda_span_starts(method, "mem")) return KERNEL;
  return rcuda_span_starts(method, "memc") ? COPY : MEMSET;
}

static bool is_within(const rcuda_vector *column, double most) {
  if (!column || !column->has_next || column->type != RCUDA_DOUBLE) return true;
  return column->next.number >= 0 && column->next.number <= most;
}

/* A program's "Result: 1, 2, 3" and a spreadsheet's totals have a row's shape. */
static bool check_method(rcuda_parser *parser, rcuda_span method, double gputime) {
  bool is_label = rcuda_span_has(method, ' ') &&
                  (memmem(method.text, method.size, ": ", 2) || rcuda_span_has(method, '=')) &&
                  !rcuda_span_has(method, '<');
  if (is_label || rcuda_is_digit(method.text[0]) || rcuda_span_starts(method, "NV_Warning")) {
    return rcuda_complain(parser, "the name of a kernel or a copy for 'method'");
  }
  double total = parser->state.total_gputime;
  bool is_total = fabs(gputime - total) < 1e-4 * total && parser->state.run->n_operations > 1 &&
                  (rcuda_span_starts(method, "total") || rcuda_span_starts(method, "grand total") ||
                   rcuda_span_is(method, "sum") || rcuda_span_is(method, "summe"));
  return !is_total || rcuda_complain(parser, "an operation, but found a row of totals");
}

/* A kernel's row that stops before the occupancy that earlier ones had was cut. */
static bool check_occupancy(rcuda_parser *parser) {
  rcuda_run_state *state = &parser->state;
  if (!state->occupancy) return true;
  if (state->occupancy->has_next) state->kernels_have_occupancy = true;
  return state->occupancy->has_next || !state->kernels_have_occupancy ||
         rcuda_complain(parser, "a kernel's occupancy");
}

/* A cut in the last field loses no number, if that field is text or NA. */
static bool has_every_number(const rcuda_parser *parser) {
  const rcuda_run_state *state = &parser->state;
  const rcuda_vector *last = &state->run->operations.columns[state->n_fields - 1];
  return parser->shape.n_fields >= state->n_fields &&
         (last->type == RCUDA_TEXT || (state->run->is_data_frame && !last->has_next));
}

/* An editor may have dropped an old log's last line end. The row is whole if it has as many values
 * as earlier rows of its kind, and the last ends in a bracket, quote, separator or third decimal.
 */
static bool looks_whole(const rcuda_parser *parser, rcuda_span line, size_t usual_width) {
  const rcuda_run_state *state = &parser->state;
  rcuda_row_shape shape = parser->shape;
  if (has_every_number(parser) && shape.width == state->n_fields) return true;
  rcuda_span tail = rcuda_span_trim(rcuda_span_from(line, line.size - shape.tail_size));
  bool is_closed = state->has_pair_rows || tail.text[tail.size - 1] == '"' ||
                   line.text[line.size - 1] == state->separator ||
                   (tail.size > 4 && tail.text[tail.size - 4] == state->decimal_mark);
  return is_closed && shape.width >= (usual_width > 0 ? usual_width : state->n_fields);
}

static bool accept_old_operation(rcuda_parser *parser, rcuda_span line) {
  rcuda_run_state *state = &parser->state;
  if (!state->method->has_next || !state->gputime->has_next ||
      (state->cputime && !state->cputime->has_next)) {
    return rcuda_complain(parser, "a method, its gputime and its cputime");
  }
  double gputime = state->gputime->next.number;
  operation_kind kind = kind_of(state->method->next.text);
  if (kind == KERNEL &&
      !(check_method(parser, state->method->next.text, gputime) && check_occupancy(parser))) {
    return false;
  }
  if (parser->line.is_unended && !looks_whole(parser, line, state->widest[kind])) {
    return rcuda_complain(parser, "a line end");
  }
  if (parser->shape.width > state->widest[kind]) state->widest[kind] = parser->shape.width;
  state->total_gputime += gputime;
  state->run->digest = rcuda_hash(state->run->digest, &gputime, sizeof gputime);
  if (state->id) {
    state->id->next.code = (int32_t)(state->run->n_operations + 1);
    state->id->has_next = true;
  }
  return true;
}

bool rcuda_accept_operation(rcuda_parser *parser, rcuda_span line) {
  rcuda_run_state *state = &parser->state;
  rcuda_run *run = state->run;
  /* A field lost or gained shifts the later ones, which then hold impossible values. */
  if (!is_within(state->gputime, DBL_MAX) || !is_within(state->cputime, DBL_MAX) ||
      !is_within(state->occupancy, 1)) {
    return rcuda_complain(parser, "times of 0 or more, and an occupancy from 0 to 1");
  }
  if (run->is_ours || run->is_data_frame) {
    /* Any of a profile's values but its id may be NA. */
    bool is_cut = parser->line.is_unended && (run->is_ours || !has_every_number(parser));
    if (!state->id->has_next || is_cut) {
      return rcuda_complain(parser, "a row %s its id", run->is_ours ? "that ends with" : "with");
    }
  } else if (!accept_old_operation(parser, line)) {
    return false;
  }
  state->ends_in_stop = false;
  run->n_operations++;
  return true;
}
