#include "privacy/tokens.h"

static rcuda_token take(rcuda_span *rest, rcuda_token_kind kind, size_t opening, size_t inside,
                        size_t closing) {
  rcuda_token token = {
      kind, {rest->text, opening + inside + closing}, {rest->text + opening, inside}};
  *rest = rcuda_span_from(*rest, token.whole.size);
  return token;
}

/* Up to `closing`, or else to the end. */
static rcuda_token take_until(rcuda_span *rest, rcuda_token_kind kind, size_t opening,
                              rcuda_span closing) {
  rcuda_span inside = rcuda_span_from(*rest, opening);
  const char *end = memmem(inside.text, inside.size, closing.text, closing.size);
  return take(rest, kind, opening, end ? (size_t)(end - inside.text) : inside.size,
              end ? closing.size : 0);
}

static rcuda_token take_quoted(rcuda_span *rest, rcuda_token_kind kind) {
  size_t at = 1;
  while (at < rest->size && rest->text[at] != rest->text[0])
    at += rest->text[at] == '\\' ? 2 : 1;
  return at < rest->size ? take(rest, kind, 1, at - 1, 1) : take(rest, kind, 1, rest->size - 1, 0);
}

/* R's r"--(text)--" and C++'s R"tag(text)tag". Returns the size of the opening, or 0. */
static size_t raw_opening(rcuda_span text, char *closing, size_t capacity, size_t *closing_size) {
  static const char openers[] = "([{", closers[] = ")]}";
  if (!rcuda_span_starts(text, "r\"") && !rcuda_span_starts(text, "r'")) return 0;
  for (size_t at = 2; at < text.size && at <= capacity; at++) {
    const char *opener = memchr(openers, text.text[at], sizeof openers - 1);
    if (!opener) continue;
    closing[0] = closers[opener - openers];
    memcpy(closing + 1, text.text + 2, at - 2);
    closing[at - 1] = text.text[1];
    *closing_size = at;
    return at + 1;
  }
  return 0;
}

static size_t size_of_name(rcuda_span text, rcuda_language language) {
  /* C++ may write a million as 1'000'000. */
  bool takes_quotes = language == RCUDA_C_CODE && rcuda_is_digit(text.text[0]);
  size_t size = 0;
  while (size < text.size &&
         (rcuda_is_name_byte(text.text[size]) || (takes_quotes && text.text[size] == '\'')))
    size++;
  return size;
}

rcuda_token rcuda_take_token(rcuda_span *rest, rcuda_language language) {
  if (rest->size == 0) return take(rest, RCUDA_TOKEN_END, 0, 0, 0);
  char first = rest->text[0];
  bool is_c = language == RCUDA_C_CODE;
  if (first == '"' || first == '\'') return take_quoted(rest, RCUDA_TOKEN_STRING);
  if (first == '`') return take_quoted(rest, RCUDA_TOKEN_NAME);
  if (is_c && rcuda_span_starts(*rest, "/*"))
    return take_until(rest, RCUDA_TOKEN_COMMENT, 2, rcuda_span_of("*/"));
  if (rcuda_span_starts(*rest, is_c ? "//" : "#")) {
    rcuda_span lines = *rest;
    return take(rest, RCUDA_TOKEN_COMMENT, 0, rcuda_span_take(&lines, '\n').size, 0);
  }
  char closing[32];
  size_t closing_size = 0;
  size_t opening = raw_opening(*rest, closing, sizeof closing, &closing_size);
  if (opening > 0)
    return take_until(rest, RCUDA_TOKEN_STRING, opening, (rcuda_span){closing, closing_size});
  if (rcuda_is_name_byte(first))
    return take(rest, RCUDA_TOKEN_NAME, 0, size_of_name(*rest, language), 0);
  return take(rest, first != '\n' && rcuda_is_blank(first) ? RCUDA_TOKEN_BLANK : RCUDA_TOKEN_MARK,
              0, 1, 0);
}

rcuda_token_kind rcuda_open_at_end(rcuda_span code, rcuda_language language) {
  rcuda_token last = {.kind = RCUDA_TOKEN_END};
  while (code.size > 0)
    last = rcuda_take_token(&code, language);
  bool is_text = last.kind == RCUDA_TOKEN_STRING || last.kind == RCUDA_TOKEN_COMMENT;
  bool is_open =
      is_text && last.inside.text + last.inside.size == last.whole.text + last.whole.size;
  return is_open ? last.kind : RCUDA_TOKEN_END;
}
