#include "log/escape.h"

#include "log/number.h"

static bool needs_escape(rcuda_span text, size_t at) {
  static const bool always[256] = {
      ['%'] = true,  ['#'] = true, [','] = true, [';'] = true, ['"'] = true,
      ['\''] = true, ['['] = true, [']'] = true, ['='] = true, [0x7f] = true};
  unsigned char byte = (unsigned char)text.text[at];
  return byte < ' ' || always[byte] || (at == 0 && strchr("+-@ ", byte)) ||
         (byte == ' ' && at + 1 == text.size);
}

static size_t put_escaped(char *out, unsigned char byte) {
  out[0] = '%';
  out[1] = "0123456789ABCDEF"[byte >> 4];
  out[2] = "0123456789ABCDEF"[byte & 15];
  return 3;
}

size_t rcuda_escape(char *out, rcuda_span text) {
  /* An empty field means "not known", so empty text is spelt as an escaped terminator. */
  if (text.size == 0) return put_escaped(out, 0);
  size_t size = 0;
  for (size_t i = 0; i < text.size; i++) {
    if (needs_escape(text, i)) {
      size += put_escaped(out + size, (unsigned char)text.text[i]);
    } else {
      out[size++] = text.text[i];
    }
  }
  return size;
}

size_t rcuda_unescape(char *out, rcuda_span text) {
  size_t size = 0;
  for (size_t i = 0; i < text.size; i++) {
    uint64_t byte;
    if (text.text[i] == '%' && i + 2 < text.size &&
        rcuda_parse_hex((rcuda_span){text.text + i + 1, 2}, &byte)) {
      if (byte != 0) out[size++] = (char)byte;
      i += 2;
    } else {
      out[size++] = text.text[i];
    }
  }
  return size;
}
