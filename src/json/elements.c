#include "json/elements.h"

#include "base/array.h"

#include <stdlib.h>

static const bool is_marker[256] = {['"'] = true, ['\\'] = true, ['\n'] = true, ['{'] = true,
                                    ['}'] = true, ['['] = true,  [']'] = true};

static rcuda_status append(rcuda_json_text *to, rcuda_span more, rcuda_error *err) {
  if (more.size == 0) return RCUDA_OK;
  if (more.size > RCUDA_MAX_JSON_VALUE_BYTES - to->size) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "One JSON value in it is larger than %d MiB.\n"
                      "Check that the file is a profiler's trace.",
                      RCUDA_MAX_JSON_VALUE_BYTES >> 20);
  }
  if (!rcuda_reserve(&to->text, &to->capacity, to->size + more.size, 1)) {
    return rcuda_fail_memory(err);
  }
  memcpy(to->text + to->size, more.text, more.size);
  to->size += more.size;
  return RCUDA_OK;
}

/* The position of the next bracket outside strings, of a line end inside one, or the size. */
static size_t find_bracket(rcuda_json_scanner *scanner, rcuda_span bytes) {
  size_t at = scanner->after_backslash;
  scanner->after_backslash = false;
  for (; at < bytes.size; at++) {
    char byte = bytes.text[at];
    if (!is_marker[(unsigned char)byte]) continue;
    if (byte == '"') {
      scanner->in_string = !scanner->in_string;
    } else if (byte == '\n') {
      if (scanner->in_string) return at;
      scanner->line++;
    } else if (byte == '\\') {
      at += scanner->in_string;
      scanner->after_backslash = at == bytes.size;
    } else if (!scanner->in_string) {
      return at;
    }
  }
  return bytes.size;
}

/* Passes over the rest of a broken element, up to a line that opens another or ends the array. */
static void find_next_element(rcuda_json_scanner *scanner, rcuda_span *bytes) {
  for (; bytes->size > 0; *bytes = rcuda_span_from(*bytes, 1)) {
    char byte = bytes->text[0];
    if (scanner->at_line_start && (byte == '{' || byte == ']')) {
      scanner->is_skipping = false;
      return;
    }
    scanner->line += byte == '\n';
    scanner->at_line_start =
        byte == '\n' || (scanner->at_line_start && (byte == ' ' || byte == '\t'));
  }
}

/* No string spans lines, so a stray quote costs one element and not all the rest. */
static void abandon_string(rcuda_json_scanner *scanner) {
  scanner->in_string = false;
  scanner->line++;
  if (scanner->array_depth == 0 || scanner->depth == scanner->array_depth) return;
  scanner->depth = scanner->array_depth;
  scanner->has_element = scanner->is_skipping = scanner->at_line_start = true;
}

/* Where text at the present depth belongs: nowhere, between elements. */
static rcuda_json_text *destination(rcuda_json_scanner *scanner) {
  if (scanner->array_depth == 0) return &scanner->outline;
  return scanner->depth > scanner->array_depth ? &scanner->element : NULL;
}

static rcuda_status open_bracket(rcuda_json_scanner *scanner, rcuda_span bracket,
                                 rcuda_error *err) {
  if (scanner->depth == RCUDA_MAX_JSON_DEPTH) {
    return rcuda_fail(err, RCUDA_LIMIT,
                      "Its JSON is nested more than %d deep.\n"
                      "Check that the file is a profiler's trace.",
                      RCUDA_MAX_JSON_DEPTH);
  }
  if (!destination(scanner)) scanner->element_line = scanner->line;
  scanner->depth++;
  RCUDA_TRY(append(destination(scanner), bracket, err));
  if (scanner->array_depth == 0 && scanner->depth <= 2 && bracket.text[0] == '[') {
    scanner->array_depth = scanner->depth;
  }
  return RCUDA_OK;
}

static rcuda_status close_bracket(rcuda_json_scanner *scanner, rcuda_span bracket,
                                  rcuda_error *err) {
  if (scanner->depth == scanner->array_depth) scanner->array_depth = 0;
  RCUDA_TRY(append(destination(scanner), bracket, err));
  scanner->depth--;
  scanner->has_element = !destination(scanner);
  scanner->has_ended = scanner->depth <= 0;
  return RCUDA_OK;
}

rcuda_status rcuda_json_scan(rcuda_json_scanner *scanner, rcuda_span *bytes, rcuda_error *err) {
  if (scanner->has_element) scanner->element.size = 0;
  scanner->has_element = false;
  while (bytes->size > 0 && !scanner->has_element && !scanner->has_ended) {
    if (scanner->is_skipping) {
      find_next_element(scanner, bytes);
      continue;
    }
    size_t at = find_bracket(scanner, *bytes);
    rcuda_json_text *text = destination(scanner);
    if (text) RCUDA_TRY(append(text, (rcuda_span){bytes->text, at}, err));
    *bytes = rcuda_span_from(*bytes, at);
    if (bytes->size == 0) break;

    rcuda_span bracket = {bytes->text, 1};
    *bytes = rcuda_span_from(*bytes, 1);
    if (scanner->in_string) {
      abandon_string(scanner);
      continue;
    }
    bool opens = bracket.text[0] == '{' || bracket.text[0] == '[';
    RCUDA_TRY(opens ? open_bracket(scanner, bracket, err) : close_bracket(scanner, bracket, err));
  }
  return RCUDA_OK;
}

void rcuda_json_clear(rcuda_json_scanner *scanner) {
  free(scanner->element.text);
  free(scanner->outline.text);
  *scanner = (rcuda_json_scanner){0};
}
