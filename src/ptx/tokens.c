#include "ptx/syntax.h"

static bool is_word_byte(char byte) {
  char letter = rcuda_ascii_lower(byte);
  return (letter >= 'a' && letter <= 'z') || (byte >= '0' && byte <= '9') ||
         (byte != '\0' && strchr("_$%.:", byte));
}

static rcuda_span skip_comments(rcuda_span text) {
  for (;;) {
    text = rcuda_span_trim(text);
    if (rcuda_span_starts(text, "//")) {
      rcuda_span_take_line(&text);
    } else if (rcuda_span_starts(text, "/*")) {
      const char *end = memmem(text.text + 2, text.size - 2, "*/", 2);
      text = rcuda_span_from(text, end ? (size_t)(end - text.text) + 2 : text.size);
    } else {
      return text;
    }
  }
}

rcuda_span rcuda_ptx_token(rcuda_span *rest) {
  rcuda_span text = skip_comments(*rest);
  size_t size = text.size > 0;
  if (size > 0 && text.text[0] == '"') {
    const char *end = memchr(text.text + 1, '"', text.size - 1);
    size = end ? (size_t)(end - text.text) + 1 : text.size;
  } else if (size > 0 && is_word_byte(text.text[0])) {
    while (size < text.size && is_word_byte(text.text[size]))
      size++;
  }
  *rest = rcuda_span_from(text, size);
  return (rcuda_span){text.text, size};
}
