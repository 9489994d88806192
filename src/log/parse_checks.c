/* Judges whether an operation's values, which have all been read, make a whole and sound row. */
#include "log/parser.h"

#include <float.h>
#include <math.h>

typedef enum { KERNEL, COPY, MEMSET } row_class;

static row_class class_of(rcuda_span method) {
  if (rcuda_ascii_lower(method.text[0]) != 'm' || !rcuda_span_starts(method, "mem")) return KERNEL;
  return rcuda_span_starts(method, "memc") ? COPY : MEMSET;
}

static bool is_within(const rcuda_vector *column, double most) {
  if (!column || !column->has_next || column->type != RCUDA_DOUBLE) return true;
  return column->next.number >= 0 && column->next.number <= most;
}

/* A field lost or gained shifts the later ones, which then hold impossible values. */
static bool check_ranges(rcuda_parser *parser) {
  const rcuda_run_state *state = &parser->state;
  return (is_within(state->gputime, DBL_MAX) && is_within(state->cputime, DBL_MAX) &&
          is_within(state->occupancy, 1)) ||
         rcuda_complain(parser, "times of 0 or more, and an occupancy from 0 to 1");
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
  bool is_total = fabs(gputime - total) < 1e-4 * total &&
                  rcuda_current_run(parser)->n_operations > 1 &&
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

/* An editor may have dropped an old log's last line end. The row is whole if it has as many
 * values as its like and its last one is closed: by a bracket, a quote, a separator or the third
 * decimal. */
static bool looks_whole(const rcuda_run_state *state, rcuda_span line, rcuda_row_shape shape,
                        size_t usual_width) {
  if (shape.has_every_number && shape.width == state->n_fields) return true;
  rcuda_span tail = rcuda_span_trim(rcuda_span_from(line, line.size - shape.tail_size));
  bool is_closed = state->has_pair_rows || tail.text[tail.size - 1] == '"' ||
                   line.text[line.size - 1] == state->separator ||
                   (tail.size > 4 && tail.text[tail.size - 4] == state->decimal_mark);
  return is_closed && shape.width >= (usual_width > 0 ? usual_width : state->n_fields);
}

static bool accept_old_operation(rcuda_parser *parser, rcuda_span line, rcuda_row_shape shape) {
  rcuda_run_state *state = &parser->state;
  if (!state->method->has_next || !state->gputime->has_next ||
      (state->cputime && !state->cputime->has_next)) {
    return rcuda_complain(parser, "a method, its gputime and its cputime");
  }
  double gputime = state->gputime->next.number;
  row_class class = class_of(state->method->next.text);
  if (class == KERNEL &&
      !(check_method(parser, state->method->next.text, gputime) && check_occupancy(parser))) {
    return false;
  }
  if (parser->line_is_unended && !looks_whole(state, line, shape, state->widest[class])) {
    return rcuda_complain(parser, "a line end");
  }
  if (shape.width > state->widest[class]) state->widest[class] = shape.width;
  state->total_gputime += gputime;
  rcuda_run *run = rcuda_current_run(parser);
  run->digest = rcuda_hash(run->digest, &gputime, sizeof gputime);
  if (state->id) {
    state->id->next.code = (int32_t)(run->n_operations + 1);
    state->id->has_next = true;
  }
  return true;
}

static bool accept_our_operation(rcuda_parser *parser) {
  if (!parser->state.id->has_next || parser->line_is_unended) {
    return rcuda_complain(parser, "a row that ends with its id");
  }
  parser->state.ends_in_stop = false;
  return true;
}

/* Any of a profile's values but its id may be NA. */
static bool accept_frame_row(rcuda_parser *parser, rcuda_row_shape shape) {
  if (!parser->state.id->has_next) return rcuda_complain(parser, "a row with its id");
  return !parser->line_is_unended || shape.has_every_number || rcuda_complain(parser, "a line end");
}

bool rcuda_accept_operation(rcuda_parser *parser, rcuda_span line, rcuda_row_shape shape) {
  rcuda_run *run = rcuda_current_run(parser);
  bool is_sound =
      check_ranges(parser) && (run->is_ours    ? accept_our_operation(parser)
                               : run->is_frame ? accept_frame_row(parser, shape)
                                               : accept_old_operation(parser, line, shape));
  run->n_operations += is_sound;
  return is_sound;
}
