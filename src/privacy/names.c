#include "privacy/names.h"

#include "base/status.h"
#include "privacy/tokens.h"

/* These also end longer words, as in PGPASSWORD. "tokens" and "tokenizer" are other words. */
static const char *const endings[] = {"password",   "passwd", "passphrase", "secret",
                                      "token",      "apikey", "accesskey",  "secretkey",
                                      "privatekey", "pwd",    "dbpass"};
static const char *const words[] = {"pw",          "pass",   "auth",          "credential",
                                    "credentials", "bearer", "authorization", "secrets",
                                    "passwords",   "cookie"};
/* A key alone is as likely a table's. */
static const char *const kinds_of_key[] = {
    "api",        "access",  "private", "app",    "account", "license", "subscription",
    "encryption", "signing", "ssh",     "client", "master",  "openai",  "anthropic",
    "gemini",     "google",  "aws",     "azure",  "hf",      "wandb",   "github"};
/* A function of these takes a password by its position. */
static const char *const logins[] = {"auth", "authenticate", "login"};
/* In a model these have other senses, as in "pass: forward". */
static const char *const homonyms[] = {"pass", "token"};

static bool is_one_of(rcuda_span word, const char *const *list, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (rcuda_span_is(word, list[i])) return true;
  }
  return false;
}

static bool has_secret_ending(rcuda_span word) {
  for (size_t i = 0; i < RCUDA_COUNT(endings); i++) {
    size_t size = strlen(endings[i]);
    if (word.size >= size && rcuda_span_is(rcuda_span_from(word, word.size - size), endings[i]))
      return true;
  }
  return false;
}

static bool is_letter(char byte) {
  return rcuda_is_upper(byte) || rcuda_is_lower(byte);
}

/* Whether a capital begins a word here, as the K does in apiKey and in APIKey. */
static bool begins_word(rcuda_span text, size_t at) {
  bool lower_follows = at + 1 < text.size && rcuda_is_lower(text.text[at + 1]);
  return at > 0 && rcuda_is_upper(text.text[at]) &&
         (rcuda_is_lower(text.text[at - 1]) || lower_follows);
}

static rcuda_span take_word(rcuda_span *rest) {
  while (rest->size > 0 && !is_letter(rest->text[0]))
    *rest = rcuda_span_from(*rest, 1);
  rcuda_span word = {rest->text, 0};
  while (word.size < rest->size && is_letter(rest->text[word.size]) &&
         !begins_word(*rest, word.size))
    word.size++;
  *rest = rcuda_span_from(*rest, word.size);
  return word;
}

bool rcuda_is_in_capitals(rcuda_span name) {
  for (size_t i = 0; i < name.size; i++) {
    if (rcuda_is_lower(name.text[i])) return false;
  }
  return name.size > 0;
}

rcuda_secrecy rcuda_secrecy_of(rcuda_span name) {
  bool is_variable = rcuda_is_in_capitals(name);
  rcuda_secrecy secrecy = RCUDA_NO_SECRET;
  rcuda_span previous = {"", 0};
  for (rcuda_span word; (word = take_word(&name)).size > 0; previous = word) {
    bool is_key = rcuda_span_is(word, "key") || rcuda_span_is(word, "keys");
    /* MY_SERVICE_KEY and github_pat. */
    bool ends_variable =
        previous.size > 0 && ((is_variable && is_key) || rcuda_span_is(word, "pat"));
    if (has_secret_ending(word) || is_one_of(word, words, RCUDA_COUNT(words)) || ends_variable ||
        (is_key && is_one_of(previous, kinds_of_key, RCUDA_COUNT(kinds_of_key)))) {
      secrecy = RCUDA_SECRET;
    } else if (secrecy == RCUDA_SECRET) {
      secrecy = RCUDA_ABOUT_SECRET;
    }
  }
  return secrecy;
}

static bool has_word_of(rcuda_span name, const char *const *list, size_t count) {
  for (rcuda_span word; (word = take_word(&name)).size > 0;) {
    if (is_one_of(word, list, count)) return true;
  }
  return false;
}

bool rcuda_logs_in(rcuda_span function) {
  return has_word_of(function, logins, RCUDA_COUNT(logins));
}

bool rcuda_has_other_sense(rcuda_span name) {
  return !rcuda_is_in_capitals(name) && has_word_of(name, homonyms, RCUDA_COUNT(homonyms));
}
