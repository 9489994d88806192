#include "log/number.h"

#include "base/status.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { HEX_DIGITS = 16 };

static const struct {
  const char *text;
  double value;
} special_values[] = {{"NaN", NAN}, {"Inf", INFINITY}, {"-Inf", -INFINITY}};

/* For this thread only, until freelocale(uselocale(the result)). libc has this locale ready. */
static locale_t use_c_locale(void) {
  return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

/* Writes scaled / 10^decimals. */
static size_t format_fixed(char *out, int64_t scaled, int decimals) {
  char digits[RCUDA_NUMBER_BYTES];
  char *first = digits + sizeof digits;
  int64_t rest = llabs(scaled);
  for (int place = 0; rest > 0 || place <= decimals; place++) {
    if (place == decimals && decimals > 0) *--first = '.';
    *--first = (char)('0' + rest % 10);
    rest /= 10;
  }
  if (scaled < 0) *--first = '-';
  size_t size = (size_t)(digits + sizeof digits - first);
  memcpy(out, first, size);
  return size;
}

static size_t format_general(char *out, double value) {
  locale_t previous = use_c_locale();
  int size = snprintf(out, RCUDA_NUMBER_BYTES, "%.*g", RCUDA_EXACT_DIGITS, value);
  if (strtod(out, NULL) != value) size = snprintf(out, RCUDA_NUMBER_BYTES, "%.17g", value);
  freelocale(uselocale(previous));
  return (size_t)size;
}

size_t rcuda_format_double(char *out, double value) {
  if (!isfinite(value)) {
    const char *text = special_values[isnan(value) ? 0 : 1 + (value < 0)].text;
    return (size_t)snprintf(out, RCUDA_NUMBER_BYTES, "%s", text);
  }
  /* Nearly every value is a count, or whole nanoseconds in microseconds, and printf is slow. */
  if (fabs(value) < 1e15 && value == trunc(value)) return format_fixed(out, (int64_t)value, 0);
  if (fabs(value) < 1e12) {
    int64_t thousandths = llround(value * 1000);
    if ((double)thousandths / 1000 == value) return format_fixed(out, thousandths, 3);
  }
  return format_general(out, value);
}

size_t rcuda_format_hex(char *out, uint64_t value) {
  for (int i = HEX_DIGITS - 1; i >= 0; i--, value >>= 4)
    out[i] = "0123456789abcdef"[value & 15];
  return HEX_DIGITS;
}

static bool parse_general(rcuda_span text, double *value) {
  char copy[64];
  if (text.size >= sizeof copy) return false;
  memcpy(copy, text.text, text.size);
  copy[text.size] = '\0';
  if (strspn(copy, "0123456789+-.eE") != text.size) return false;

  char *end;
  locale_t previous = use_c_locale();
  *value = strtod(copy, &end);
  freelocale(uselocale(previous));
  return *end == '\0' && isfinite(*value);
}

bool rcuda_parse_double(rcuda_span text, double *value) {
  if (text.size == 0) return false;
  if (rcuda_scan_decimal(text, '.', value) == text.size || parse_general(text, value)) return true;
  for (size_t i = 0; i < RCUDA_COUNT(special_values); i++) {
    if (!rcuda_span_is(text, special_values[i].text)) continue;
    *value = special_values[i].value;
    return true;
  }
  return false;
}

bool rcuda_parse_hex(rcuda_span text, uint64_t *value) {
  if (text.size == 0 || text.size > HEX_DIGITS) return false;
  *value = 0;
  for (size_t i = 0; i < text.size; i++) {
    char digit = rcuda_ascii_lower(text.text[i]);
    bool is_decimal = digit >= '0' && digit <= '9';
    if (!is_decimal && (digit < 'a' || digit > 'f')) return false;
    *value = *value << 4 | (uint64_t)(is_decimal ? digit - '0' : digit - 'a' + 10);
  }
  return true;
}
