#include "log/fields.h"

rcuda_span rcuda_take_field(rcuda_fields *fields) {
  rcuda_span rest = fields->rest;
  size_t size = rcuda_field_size(rest, fields->separator, fields->has_quotes);
  fields->ended = size == rest.size;
  fields->rest = rcuda_span_from(rest, size + 1);
  return rcuda_bare_field((rcuda_span){rest.text, size});
}

size_t rcuda_count_filled(rcuda_fields fields) {
  size_t count = 0;
  while (!fields.ended)
    count += rcuda_take_field(&fields).size > 0;
  return count;
}

char rcuda_first_separator(rcuda_span line) {
  for (size_t i = 0; i < line.size; i++) {
    if (line.text[i] == ',' || line.text[i] == ';' || line.text[i] == '\t') return line.text[i];
  }
  return ',';
}

char rcuda_separator_of(rcuda_span header, size_t least_names) {
  char best = 0;
  for (const char *separator = ",;\t|"; *separator; separator++) {
    size_t count = rcuda_count_filled(rcuda_fields_of(header, *separator));
    if (count < least_names) continue;
    least_names = count + 1;
    best = *separator;
  }
  return best;
}

size_t rcuda_undouble_quotes(char *out, rcuda_span field) {
  size_t size = 0;
  for (size_t i = 0; i < field.size; i++) {
    out[size++] = field.text[i];
    if (field.text[i] == '"' && i + 1 < field.size && field.text[i + 1] == '"') i++;
  }
  return size;
}
