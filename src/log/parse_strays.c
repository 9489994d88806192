#include "log/parse_strays.h"

#include "log/fields.h"
#include "log/number.h"
#include "log/parse_columns.h"
#include "log/parse_pairs.h"

typedef struct {
  size_t n_filled, n_numbers;
  bool has_prose, has_profiler_value;
} field_counts;

static field_counts count_fields(rcuda_span line, char separator) {
  field_counts found = {0};
  rcuda_fields fields = rcuda_fields_of(line, separator);
  while (!fields.ended) {
    rcuda_span field = rcuda_take_field(&fields);
    if (field.size == 0) continue;
    double number;
    found.n_filled++;
    if (rcuda_parse_local_number(field, '.', 3, &number) ||
        rcuda_parse_local_number(field, ',', 3, &number) ||
        (found.n_filled > 1 && rcuda_is_error_cell(field))) {
      found.n_numbers++;
    } else if (rcuda_span_has(field, ' ')) {
      found.has_prose = true;
    } else if (rcuda_span_starts(field, "_Z") || rcuda_span_starts(field, "memcpy") ||
               (field.size == 16 && rcuda_parse_hex(field, &(uint64_t){0}))) {
      found.has_profiler_value = true;
    }
  }
  return found;
}

bool rcuda_holds_numbers(rcuda_span line) {
  return count_fields(line, ',').n_numbers >= 2 || count_fields(line, ';').n_numbers >= 2 ||
         count_fields(line, '\t').n_numbers >= 2;
}

bool rcuda_looks_like_row(rcuda_parser *parser, rcuda_span line) {
  if (rcuda_has_known_key(parser, line) || rcuda_holds_numbers(line)) return true;
  /* A quote that is never closed hides the fields after it. */
  if (rcuda_holds_numbers(rcuda_as_first_written(parser, line))) return true;
  if (rcuda_column_line_separator(line)) return parser->state.run->is_ours;
  rcuda_fields fields = rcuda_fields_of(line, parser->state.separator);
  rcuda_span first = rcuda_take_field(&fields);
  if (first.size > 0 && rcuda_dictionary_find(&parser->log.words, first) >= 0) return true;
  field_counts found = count_fields(line, parser->state.separator);
  return found.has_profiler_value ||
         (!found.has_prose && found.n_filled >= (found.n_numbers > 0 ? 2 : 3));
}

bool rcuda_begins_other_log(rcuda_span line) {
  static const char *const marks[] = {"Time(%)", "Time (%)",
                                      "Profiling result:", "==PROF==", "\"traceEvents\""};
  for (size_t i = 0; i < RCUDA_COUNT(marks); i++) {
    if (memmem(line.text, line.size, marks[i], strlen(marks[i]))) return true;
  }
  return false;
}
