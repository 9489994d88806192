#include "log/lines.h"

static const char *find_or_end(rcuda_span span, char byte) {
  const char *found = memchr(span.text, byte, span.size);
  return found ? found : span.text + span.size;
}

void rcuda_lines_feed(rcuda_lines *lines, rcuda_span bytes) {
  lines->has_ended = bytes.size == 0;
  if (lines->has_ended) return;
  bool splits_crlf = lines->after_cr && bytes.text[0] == '\n';
  lines->after_cr = bytes.text[bytes.size - 1] == '\r';
  lines->rest = rcuda_span_from(bytes, splits_crlf);
  lines->next_lf = find_or_end(lines->rest, '\n');
  lines->next_cr = find_or_end(lines->rest, '\r');
  lines->next_nul = find_or_end(lines->rest, '\0');
}

/* Remembering each find means that a byte which the chunk lacks is looked for only once. */
static const char *next_in(rcuda_span rest, char byte, const char **found) {
  if (*found < rest.text) *found = find_or_end(rest, byte);
  return *found;
}

static void gather(rcuda_lines *lines, rcuda_span piece, bool has_nul) {
  if (lines->partial_size + piece.size <= sizeof lines->partial) {
    memcpy(lines->partial + lines->partial_size, piece.text, piece.size);
  }
  lines->partial_size += piece.size;
  for (size_t i = 0; has_nul && i < piece.size; i++)
    lines->partial_nuls += piece.text[i] == '\0';
  lines->is_past_limit = lines->partial_size - lines->partial_nuls > RCUDA_MAX_SKIPPED_LINE_BYTES;
}

static bool release_partial(rcuda_lines *lines, rcuda_line *line) {
  bool is_too_long = lines->partial_size > sizeof lines->partial;
  *line = (rcuda_line){.text = {lines->partial, is_too_long ? 0 : lines->partial_size},
                       .number = ++lines->n_lines,
                       .is_unended = lines->has_ended,
                       .is_too_long = is_too_long,
                       .has_nul = lines->partial_nuls > 0};
  lines->partial_size = lines->partial_nuls = 0;
  return true;
}

static bool cut_line(rcuda_lines *lines, rcuda_line *line) {
  if (lines->is_past_limit) return false;
  if (lines->has_ended) return lines->partial_size > 0 && release_partial(lines, line);
  rcuda_span rest = lines->rest;
  if (rest.size == 0) return false;

  const char *lf = next_in(rest, '\n', &lines->next_lf);
  const char *cr = next_in(rest, '\r', &lines->next_cr);
  rcuda_span text = {rest.text, (size_t)((cr < lf ? cr : lf) - rest.text)};
  bool has_nul = next_in(rest, '\0', &lines->next_nul) < text.text + text.size;
  bool is_ended = text.size < rest.size;
  lines->rest = rcuda_span_from(rest, text.size + (cr + 1 == lf ? 2 : 1));

  if (is_ended && lines->partial_size == 0 && text.size <= RCUDA_MAX_LINE_BYTES) {
    *line = (rcuda_line){.text = text, .number = ++lines->n_lines, .has_nul = has_nul};
    return true;
  }
  gather(lines, text, has_nul);
  return is_ended && !lines->is_past_limit && release_partial(lines, line);
}

/* Drops each ESC [ with its parameters and its final letter. `out` may be the text itself. */
static rcuda_span without_colours(rcuda_span text, char *out) {
  size_t size = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (!rcuda_span_starts(rcuda_span_from(text, i), "\033[")) {
      out[size++] = text.text[i];
      continue;
    }
    for (i += 2; i < text.size && text.text[i] >= '0' && text.text[i] <= '?';)
      i++;
  }
  return (rcuda_span){out, size};
}

static void skip_empty_lines(rcuda_lines *lines) {
  size_t count = 0;
  while (count < lines->rest.size && lines->rest.text[count] == '\n')
    count++;
  if (count > 0) lines->rest = rcuda_span_from(lines->rest, count);
  lines->n_lines += count;
}

bool rcuda_next_line(rcuda_lines *lines, rcuda_line *line) {
  if (lines->partial_size == 0) skip_empty_lines(lines);
  if (!cut_line(lines, line)) return false;
  if (rcuda_span_has(line->text, '\033')) line->text = without_colours(line->text, lines->partial);
  return true;
}

rcuda_status rcuda_lines_check(const rcuda_lines *lines, rcuda_error *err) {
  if (!lines->is_past_limit) return RCUDA_OK;
  rcuda_fail(err, RCUDA_LIMIT,
             "It has a line of over %d MiB, as no profiler writes.\n"
             "Check that the file is a profiler log, or delete that line.",
             RCUDA_MAX_SKIPPED_LINE_BYTES >> 20);
  err->line = lines->n_lines + 1;
  return RCUDA_LIMIT;
}
