#include "ptx/syntax.h"

static void skip_statement(rcuda_span *body) {
  for (rcuda_span token; (token = rcuda_ptx_token(body)).size > 0 && token.text[0] != ';';)
    continue;
}

/* .loc has no semicolon: it is numbers, and perhaps ", function_name label, inlined_at" more. */
static void skip_location(rcuda_span *body) {
  for (rcuda_span rest = *body;; *body = rest) {
    rcuda_span token = rcuda_ptx_token(&rest);
    if (rcuda_span_equals(token, "function_name")) {
      rcuda_ptx_token(&rest);
    } else if (token.size == 0 ||
               !(strchr("0123456789,+", token.text[0]) || rcuda_span_equals(token, "inlined_at"))) {
      return;
    }
  }
}

/* A colon is part of a word, for the sake of ld.shared::cta, so "done:ret" is one token. */
static bool take_label(rcuda_span *body, rcuda_span token, rcuda_span *label) {
  rcuda_span rest = *body;
  const char *colon = memchr(token.text, ':', token.size);
  *label = (rcuda_span){token.text, colon ? (size_t)(colon - token.text) : token.size};
  if (memchr(label->text, '.', label->size)) return false;
  if (!colon) {
    rcuda_span next = rcuda_ptx_token(&rest);
    if (!rcuda_span_starts(next, ":")) return false;
    colon = next.text;
  }
  *body = (rcuda_span){colon + 1, (size_t)(body->text + body->size - colon - 1)};
  return true;
}

static void take_instruction(rcuda_span *body, rcuda_span token, rcuda_ptx_instruction *found) {
  const char *first = token.text;
  if (token.text[0] == '@') {
    found->predicate = rcuda_ptx_token(body);
    found->is_negated = rcuda_span_equals(found->predicate, "!");
    if (found->is_negated) found->predicate = rcuda_ptx_token(body);
    token = rcuda_ptx_token(body);
  }
  found->unguarded.text = token.text;
  found->operation = rcuda_span_take(&token, '.');
  rcuda_span operands = *body;
  do {
    found->operand = rcuda_ptx_token(&operands);
  } while (rcuda_span_starts(found->operand, "."));
  skip_statement(body);
  found->text = (rcuda_span){first, (size_t)(body->text - first)};
  found->unguarded.size = (size_t)(body->text - found->unguarded.text);
}

bool rcuda_ptx_next_instruction(rcuda_span *body, rcuda_ptx_instruction *instruction) {
  *instruction = (rcuda_ptx_instruction){0};
  for (rcuda_span token, label; (token = rcuda_ptx_token(body)).size > 0;) {
    if (strchr("{};", token.text[0])) continue;
    if (rcuda_span_equals(token, ".loc")) {
      skip_location(body);
    } else if (token.text[0] == '.') {
      skip_statement(body);
    } else if (take_label(body, token, &label)) {
      instruction->label = label;
      return true;
    } else {
      take_instruction(body, token, instruction);
      return true;
    }
  }
  return false;
}
