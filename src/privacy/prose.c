#include "privacy/prose.h"

#include "privacy/names.h"
#include "privacy/tokens.h"

static const rcuda_span none = {NULL, 0};

static bool is_among(char byte, const char *bytes) {
  return byte != '\0' && strchr(bytes, byte);
}

static rcuda_span up_to(rcuda_span text, const char *ends) {
  size_t size = 0;
  while (size < text.size && !is_among(text.text[size], ends))
    size++;
  return (rcuda_span){text.text, size};
}

static rcuda_span past(rcuda_span text, const char *bytes) {
  while (text.size > 0 && is_among(text.text[0], bytes))
    text = rcuda_span_from(text, 1);
  return text;
}

static bool is_number(rcuda_span text) {
  return past(text, "0123456789.").size == 0;
}

/* `text` follows "://". A password may hold an @, or lose its own to a cut. */
static rcuda_span credentials_in(rcuda_span text) {
  rcuda_span url = up_to(text, " \t\r\n\"'"), authority = up_to(url, "/?#");
  rcuda_span user = up_to(authority, ":");
  bool has_password = user.size < authority.size && !rcuda_span_starts(url, "[") &&
                      !is_number(rcuda_span_from(authority, user.size + 1));
  const char *end = memrchr(authority.text, '@', authority.size);
  if (!end && has_password) end = memchr(url.text, '@', url.size);
  if (end) return (rcuda_span){url.text, (size_t)(end - url.text)};
  return has_password && url.size == text.size && authority.size == url.size ? url : none;
}

/* A value in quotes, which inside a string are escaped, or else a word. */
static rcuda_span value_at(rcuda_span text, const char *ends) {
  bool is_escaped = rcuda_span_starts(text, "\\\"") || rcuda_span_starts(text, "\\'");
  rcuda_span rest = rcuda_span_from(text, is_escaped);
  if (rest.size == 0 || !is_among(rest.text[0], "\"'{")) return up_to(text, ends);
  char closing[] = {rest.text[0], '\n', '\0'};
  if (closing[0] == '{') closing[0] = '}';
  rcuda_span value = up_to(rcuda_span_from(rest, 1), closing);
  if (is_escaped && value.size > 0 && value.text[value.size - 1] == '\\') value.size--;
  return value;
}

/* What `rest` gives to `name`: after "=", ":" or "<-", or after an option and a space. */
static rcuda_span value_given_to(rcuda_span name, rcuda_span rest, bool is_in_query) {
  bool signs_url =
      is_in_query && (rcuda_span_is(name, "key") || rcuda_span_is(name, "sig") ||
                      rcuda_span_is(name, "signature") || rcuda_span_is(name, "x-amz-signature"));
  rcuda_secrecy secrecy = signs_url ? RCUDA_SECRET : rcuda_secrecy_of(name);
  bool is_login = rcuda_span_equals(name, "-u") || rcuda_span_equals(name, "--user");
  if (secrecy == RCUDA_NO_SECRET && !is_login) return none;
  bool is_option = name.text[0] == '-';
  rcuda_span sign = past(past(rest, "\\\"']"), " \t");
  rcuda_span start = past(rest, " \t");
  if (rcuda_span_starts(sign, "<-")) {
    start = past(rcuda_span_from(sign, 2), " \t");
  } else if (sign.size > 0 && is_among(sign.text[0], "=:") && !rcuda_span_starts(sign, "::")) {
    start = past(rcuda_span_from(sign, 1), " \t");
  } else if (start.text == rest.text || rcuda_span_starts(start, "--") ||
             !(is_option || rcuda_span_is(name, "bearer"))) {
    return none;
  }
  /* HTTP puts the kind of credentials before them. */
  if (rcuda_span_is(name, "authorization") && rcuda_span_has(up_to(start, "\"'\r\n"), ' '))
    start = past(rcuda_span_from(start, up_to(start, " ").size), " ");
  rcuda_span value = value_at(start, is_option ? " \t\r\n" : " \t\r\n\"'&;");
  bool is_secret =
      is_login ? rcuda_span_has(value, ':') : secrecy == RCUDA_SECRET || !is_number(value);
  return is_secret && value.size > 0 ? value : none;
}

/* Masking would merge the ranges "token=1" and "token=2". An access token is far longer. */
static bool tells_ranges_apart(rcuda_span name, rcuda_span value) {
  enum { SHORTEST_TOKEN = 20 };
  return rcuda_has_other_sense(name) && up_to(value, "/").size < SHORTEST_TOKEN;
}

rcuda_span rcuda_find_secret(rcuda_span text, bool is_label) {
  bool is_in_query = false, is_mysql = false;
  while (text.size > 0) {
    rcuda_span name = {text.text, 0};
    while (name.size < text.size &&
           (rcuda_is_name_byte(text.text[name.size]) || text.text[name.size] == '-'))
      name.size++;
    rcuda_span rest = rcuda_span_from(text, name.size > 0 ? name.size : 1);
    rcuda_span secret = none;
    if (rcuda_span_starts(rest, "://")) {
      secret = credentials_in(rcuda_span_from(rest, 3));
    } else if (is_mysql && name.size >= 2 && memcmp(name.text, "-p", 2) == 0) {
      secret = up_to(rcuda_span_from(text, 2), " \t\r\n");
    } else if (name.size > 0) {
      secret = value_given_to(name, rest, is_in_query);
      if (is_label && !is_in_query && tells_ranges_apart(name, secret)) secret = none;
    }
    if (secret.size > 0) return secret;
    is_in_query = is_among(text.text[0], "?&");
    is_mysql = is_mysql || rcuda_span_starts(name, "mysql");
    text = rest;
  }
  return none;
}
