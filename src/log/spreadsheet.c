#include "log/spreadsheet.h"

#include "log/number.h"

static size_t count_digits(rcuda_span text) {
  return rcuda_scan_digits(text, 0, &(uint64_t){0});
}

/* The size of the thousands mark that begins the text, or 0. */
static size_t group_mark_size(rcuda_span text, char mark) {
  /* The last four are the no-break, narrow no-break and thin spaces, and a curly apostrophe. */
  const char *const marks[] = {
      mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
  for (size_t i = 0; i < RCUDA_COUNT(marks); i++) {
    if (rcuda_span_starts(text, marks[i])) return strlen(marks[i]);
  }
  return 0;
}

rcuda_reading rcuda_parse_local_number(rcuda_span text, char mark, size_t longest_group,
                                       double *value) {
  char plain[64];
  if (text.size == 0 || text.size >= sizeof plain) return RCUDA_NO_NUMBER;
  char other_mark = mark == '.' ? ',' : '.';
  size_t sign = text.text[0] == '-' || text.text[0] == '+';
  size_t leading = count_digits(rcuda_span_from(text, sign));
  size_t size = sign + leading, group = 0;
  memcpy(plain, text.text, size);

  rcuda_span rest = rcuda_span_from(text, size);
  bool may_have_groups = leading >= 1 && leading <= longest_group && text.text[sign] != '0';
  for (size_t skip; may_have_groups && (skip = group_mark_size(rest, mark)) > 0; size += group) {
    group = count_digits(rcuda_span_from(rest, skip));
    if (group < 2 || group > longest_group) return RCUDA_NO_NUMBER;
    memcpy(plain + size, rest.text + skip, group);
    rest = rcuda_span_from(rest, skip + group);
  }
  /* India's groups have two digits, except for the last. */
  if (group == 2 || rcuda_span_has(rest, other_mark)) return RCUDA_NO_NUMBER;
  if (group > 0 && rest.size > 0 && rest.text[0] != mark) return RCUDA_NO_NUMBER;
  for (size_t i = 0; i < rest.size; i++)
    plain[size++] = (char)(rest.text[i] == mark ? '.' : rest.text[i]);
  if (!rcuda_parse_double((rcuda_span){plain, size}, value)) return RCUDA_NO_NUMBER;
  return rest.size == 0 && rcuda_span_has(text, other_mark) ? RCUDA_GROUPED_WHOLE : RCUDA_NUMBER;
}

rcuda_clue rcuda_clue_in(rcuda_span number, bool reads_with_point, bool reads_with_comma) {
  bool has_comma = rcuda_span_has(number, ',');
  if (!has_comma && !rcuda_span_has(number, '.')) return RCUDA_NO_MARK;
  if (!reads_with_point) return has_comma ? RCUDA_ONLY_COMMA : RCUDA_POINT_GROUPS;
  if (!reads_with_comma) return RCUDA_ONLY_POINT;
  return has_comma ? RCUDA_DOUBTFUL_COMMA : RCUDA_DOUBTFUL_POINT;
}

rcuda_status rcuda_settle_mark(const size_t *clues, rcuda_style style, char separator,
                               const char *first_doubt, char *mark, rcuda_error *err) {
  *mark = clues[RCUDA_ONLY_COMMA] > clues[RCUDA_ONLY_POINT] ? ',' : '.';
  bool points = clues[RCUDA_DOUBTFUL_POINT] > 0, commas = clues[RCUDA_DOUBTFUL_COMMA] > 0;
  if (clues[RCUDA_ONLY_POINT] + clues[RCUDA_ONLY_COMMA] > 0 || !(points || commas)) return RCUDA_OK;

  /* Commas between fields go with decimal points, and semicolons with decimal commas. */
  if (style == RCUDA_WHOLE ? points : style == RCUDA_DECIMALS && !points && separator != ',') {
    *mark = ',';
    return RCUDA_OK;
  }
  if (style == RCUDA_WHOLE || (style == RCUDA_ENGLISH && separator != ';')) return RCUDA_OK;
  if (!commas && (style == RCUDA_DECIMALS || separator == ',')) return RCUDA_OK;
  return rcuda_fail(err, RCUDA_PARSE,
                    "The number '%s' is ambiguous: no other value shows whether its mark is a "
                    "decimal one or separates thousands.\n"
                    "Use the original log, or save it with commas between fields, decimal points "
                    "and no thousands separators.",
                    first_doubt);
}

bool rcuda_is_error_cell(rcuda_span text) {
  if (rcuda_span_starts(text, "Err:5")) return text.size == strlen("Err:502");
  if (text.size < 2 || text.text[0] != '#' || rcuda_span_has(text, ' ')) return false;
  return strchr("#!?", text.text[text.size - 1]) || rcuda_span_is(text, "#N/A") ||
         rcuda_span_is(text, "#NV");
}

/* A spreadsheet saves what it shows: three digits of a number that had an exponent, and six of one
 * that had over eleven digits. No profiler writes an 'E'. */
bool rcuda_is_rounded_cell(rcuda_span text) {
  rcuda_span exponent = rcuda_span_from(text, text.size > 0 && text.text[0] == '-');
  rcuda_span mantissa = rcuda_span_take(&exponent, 'E');
  double power;
  return mantissa.size <= strlen("1.23457") && rcuda_parse_double(exponent, &power) &&
         (power >= 11 || mantissa.size == strlen("1.23"));
}

/* A date is known by its form, in which 0 stands for any digits and 'a' for one letter. */
const char *rcuda_spreadsheet_damage(rcuda_span text) {
  static const char *const dates[] = {"0-aaa", "0. aaa", "0.aaa", "0 aaa", "0-aaa-0",
                                      "aaa-0", "aaa 0",  "0/0/0", "0-0-0", "0.0.0"};
  if (rcuda_is_error_cell(text)) return ", a spreadsheet's error mark. Use the original log";
  char form[12] = "";
  for (size_t at = 0, size = 0; at < text.size && text.size < sizeof form; at++) {
    char byte = rcuda_ascii_lower(text.text[at]);
    if (rcuda_is_digit(byte) && size > 0 && form[size - 1] == '0') continue;
    form[size++] = (char)(rcuda_is_digit(byte) ? '0' : byte >= 'a' && byte <= 'z' ? 'a' : byte);
  }
  for (size_t i = 0; i < RCUDA_COUNT(dates); i++) {
    if (!strcmp(form, dates[i])) return ": a spreadsheet took it for a date. Use the original log";
  }
  return "";
}
