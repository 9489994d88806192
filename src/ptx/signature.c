#include "ptx/syntax.h"

/* Takes the text up to the bracket that closes one already taken. */
static rcuda_span take_enclosed(rcuda_span *rest, const char *open, const char *close) {
  const char *first = rest->text;
  for (int depth = 1;;) {
    rcuda_span token = rcuda_ptx_token(rest);
    depth += rcuda_span_equals(token, open) - rcuda_span_equals(token, close);
    if (depth == 0 || token.size == 0) return (rcuda_span){first, (size_t)(token.text - first)};
  }
}

bool rcuda_ptx_next_kernel(rcuda_span *ptx, rcuda_ptx_kernel *kernel) {
  bool in_entry = false;
  for (rcuda_span token; (token = rcuda_ptx_token(ptx)).size > 0;) {
    if (rcuda_span_equals(token, ".entry")) {
      in_entry = true;
      *kernel = (rcuda_ptx_kernel){.name = rcuda_ptx_token(ptx)};
      kernel->parameters = kernel->directives = (rcuda_span){ptx->text, 0};
    } else if (in_entry && rcuda_span_equals(token, "(")) {
      kernel->parameters = take_enclosed(ptx, "(", ")");
      kernel->directives.text = ptx->text;
    } else if (in_entry && rcuda_span_equals(token, ".pragma")) {
      rcuda_span_take(ptx, ';');
    } else if (rcuda_span_equals(token, ";")) {
      in_entry = false; /* it was only a declaration */
    } else if (in_entry && rcuda_span_equals(token, "{")) {
      kernel->directives.size = (size_t)(token.text - kernel->directives.text);
      kernel->body = take_enclosed(ptx, "{", "}");
      return true;
    }
  }
  return false;
}

static size_t whole_number(rcuda_span digits) {
  size_t number = 0;
  for (size_t i = 0; i < digits.size; i++) {
    if (!rcuda_is_digit(digits.text[i])) return 0;
    number = number * 10 + (size_t)(digits.text[i] - '0');
  }
  return number;
}

/* A pointer and a 64-bit integer are both .u64. The compiler loads a pointer into a register and
 * then converts that register to a global address, or uses it as one. */
static bool is_used_as_address(rcuda_span body, rcuda_span name) {
  rcuda_span holder = {body.text, 0};
  for (rcuda_span token; (token = rcuda_ptx_token(&body)).size > 0;) {
    if (token.text[0] == '[' && holder.size > 0 &&
        rcuda_ptx_is_same(rcuda_ptx_token(&body), holder))
      return true;
    bool loads = rcuda_span_starts(token, "ld.param");
    if (!loads && !rcuda_span_starts(token, "cvta.to.global")) continue;
    rcuda_span target = rcuda_ptx_token(&body);
    rcuda_ptx_token(&body); /* the comma */
    rcuda_span source = rcuda_ptx_token(&body);
    if (loads && rcuda_ptx_is_same(rcuda_ptx_token(&body), name)) holder = target;
    if (!loads && holder.size > 0 && rcuda_ptx_is_same(source, holder)) return true;
  }
  return false;
}

/* Attributes may be apart, ".param .u64 .ptr", or joined, ".param.u64.ptr". */
static void read_attributes(rcuda_span token, rcuda_ptx_parameter *parameter) {
  while (token.size > 0) {
    rcuda_span attribute = rcuda_span_take(&token, '.');
    size_t bits = whole_number(rcuda_span_from(attribute, 1));
    if (bits > 0) {
      parameter->type = attribute;
      parameter->size_bytes = bits / 8;
    }
    if (rcuda_span_equals(attribute, "ptr")) parameter->is_pointer = true;
  }
}

bool rcuda_ptx_next_parameter(rcuda_ptx_kernel *kernel, rcuda_ptx_parameter *parameter) {
  rcuda_span *rest = &kernel->parameters;
  rcuda_span name = {rest->text, 0};
  *parameter = (rcuda_ptx_parameter){.type = name};
  bool is_array = false;
  for (rcuda_span token; (token = rcuda_ptx_token(rest)).size > 0 && token.text[0] != ',';) {
    if (token.text[0] == '.') {
      read_attributes(token, parameter);
    } else if (token.text[0] == '[') {
      is_array = true;
      parameter->size_bytes *= whole_number(rcuda_span_trim(take_enclosed(rest, "[", "]")));
    } else {
      name = token;
    }
  }
  if (!is_array && !parameter->is_pointer && parameter->size_bytes == 8) {
    parameter->is_pointer = is_used_as_address(kernel->body, name);
  }
  return name.size > 0;
}
