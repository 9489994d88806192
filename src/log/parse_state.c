#include "log/parse_state.h"

#include "log/escape.h"
#include "log/fields.h"

#include <stdarg.h>
#include <stdio.h>

/* The profilers write no quotes, and no separator at the end of a header or a pair. */
rcuda_span rcuda_as_first_written(rcuda_parser *parser, rcuda_span line) {
  if (rcuda_span_has(line, '"')) {
    size_t size = 0;
    for (size_t i = 0; i < line.size; i++) {
      if (line.text[i] != '"') parser->unquoted[size++] = line.text[i];
    }
    line = (rcuda_span){parser->unquoted, size};
  }
  while (line.size > 0 && strchr(",; \t", line.text[line.size - 1]))
    line.size--;
  return rcuda_span_trim(line);
}

rcuda_span rcuda_field_text(rcuda_parser *parser, rcuda_span field) {
  bool is_ours = parser->state.run->is_ours;
  if (!rcuda_span_has(field, is_ours ? '%' : '"')) return field;
  /* One reading of a line always fits, so only an earlier reading is overwritten. */
  if (field.size > sizeof parser->scratch - parser->scratch_size) parser->scratch_size = 0;
  char *out = parser->scratch + parser->scratch_size;
  size_t size = is_ours ? rcuda_unescape(out, field) : rcuda_undouble_quotes(out, field);
  parser->scratch_size += size;
  return (rcuda_span){out, size};
}

/* Real logs hold under one cell for each byte. */
rcuda_status rcuda_count_cells(rcuda_parser *parser, size_t n_cells, rcuda_error *err) {
  enum { FREE_CELLS = 1 << 23, CELLS_PER_BYTE = 2 };
  parser->n_cells += n_cells;
  if (parser->n_cells <= FREE_CELLS + CELLS_PER_BYTE * parser->n_bytes) return RCUDA_OK;
  return rcuda_fail(err, RCUDA_LIMIT,
                    "Its tables are nearly empty: they hold over %d cells for each byte of text.\n"
                    "Check that the file is a profiler log, or delete the unused columns.",
                    CELLS_PER_BYTE);
}

bool rcuda_complain(rcuda_parser *parser, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(parser->complaint, sizeof parser->complaint, format, arguments);
  va_end(arguments);
  return false;
}

/* Lines that waited for the survey may be noted after later ones. */
void rcuda_note_flaw(rcuda_flaw *flaw, size_t line, const char *detail) {
  if (flaw->count++ > 0 && flaw->first_line <= line) return;
  flaw->first_line = line;
  snprintf(flaw->detail, sizeof flaw->detail, "%s", detail);
}

rcuda_status rcuda_leave_out_line(rcuda_parser *parser, const char *expected) {
  if (!parser->state.run) return RCUDA_OK;
  if (parser->line.is_unended) {
    parser->state.run->is_cut = true;
  } else {
    rcuda_note_flaw(&parser->log.damaged, parser->line.number, expected);
  }
  return RCUDA_OK;
}
