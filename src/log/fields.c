#include "log/fields.h"

bool rcuda_next_field(rcuda_fields *fields, rcuda_span *field) {
  if (fields->ended) return false;
  rcuda_span rest = fields->rest;
  size_t size = 0;
  for (bool quoted = false; size < rest.size && (quoted || rest.text[size] != ','); size++) {
    if (rest.text[size] == '"') quoted = !quoted;
  }
  fields->ended = size == rest.size;
  fields->rest = rcuda_span_from(rest, size + 1);

  *field = rcuda_span_trim((rcuda_span){rest.text, size});
  if (field->size >= 2 && field->text[0] == '"' && field->text[field->size - 1] == '"') {
    *field = rcuda_span_trim((rcuda_span){field->text + 1, field->size - 2});
  }
  return true;
}

rcuda_span rcuda_without_padding(rcuda_span line) {
  for (;;) {
    line = rcuda_span_trim(line);
    if (line.size >= 1 && line.text[line.size - 1] == ',') {
      line.size--;
    } else if (line.size >= 2 && rcuda_span_equals(rcuda_span_from(line, line.size - 2), "\"\"")) {
      line.size -= 2;
    } else {
      return line;
    }
  }
}
