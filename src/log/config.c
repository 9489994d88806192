#include "log/config.h"

#include "log/counter_names.h"

#include <stddef.h>

/* Options that take one of two values. The setting is the value's index. */
static const struct {
  const char *name;
  const char *values[2];
  const char *expected;
  size_t setting;
} choices[] = {
    {"profilelogformat", {"KVP", "CSV"}, "CSV or KVP", offsetof(rcuda_config, format)},
    {"enableonstart", {"0", "1"}, "0 or 1", offsetof(rcuda_config, enable_on_start)},
};

const char *rcuda_config_word(size_t index) {
  if (index < rcuda_n_options) return rcuda_options[index].name;
  index -= rcuda_n_options;
  if (index < RCUDA_COUNT(choices)) return choices[index].name;
  index -= RCUDA_COUNT(choices);
  if (index < rcuda_n_counter_aliases) return rcuda_counter_aliases[index].name;
  index -= rcuda_n_counter_aliases;
  return index < rcuda_n_counter_sets ? rcuda_counter_sets[index].name : NULL;
}

static rcuda_status ignore_line(rcuda_config *config, size_t line, rcuda_span word,
                                const char *expected, rcuda_error *err) {
  if (config->n_ignored == RCUDA_MAX_IGNORED) {
    return rcuda_fail(err, RCUDA_CONFIG,
                      "More than %d lines are not profiler options.\n"
                      "Check that `config` names a configuration file, with one option a line.",
                      RCUDA_MAX_IGNORED);
  }
  rcuda_ignored_line *ignored = &config->ignored[config->n_ignored++];
  ignored->line = line;
  ignored->expected = expected;
  rcuda_span_quote(word, ignored->word, sizeof ignored->word);
  return RCUDA_OK;
}

static rcuda_status add_counter(rcuda_config *config, rcuda_span word, rcuda_error *err) {
  for (size_t i = 0; i < config->n_counters; i++) {
    if (rcuda_span_is(word, config->counters[i])) return RCUDA_OK;
  }
  if (config->n_counters == RCUDA_MAX_COUNTERS) {
    return rcuda_fail(err, RCUDA_CONFIG, "More than %d counters are named.\nName fewer.",
                      RCUDA_MAX_COUNTERS);
  }
  char *name = config->counters[config->n_counters++];
  memcpy(name, word.text, word.size);
  name[word.size] = '\0';
  /* A few of Perfworks' names have capitals. */
  if (strstr(name, "__") && strpbrk(name, "abcdefghijklmnopqrstuvwxyz")) return RCUDA_OK;
  for (size_t i = 0; i < word.size; i++)
    name[i] = rcuda_ascii_lower(name[i]);
  return RCUDA_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): sets are nested two deep */
static rcuda_status add_counters(rcuda_config *config, rcuda_span word, rcuda_error *err) {
  const rcuda_counter_set *set = rcuda_find_counter_set(word);
  if (!set) return add_counter(config, word, err);
  for (rcuda_span members = rcuda_span_of(set->members); members.size > 0;) {
    rcuda_span member = rcuda_span_take_word(&members);
    RCUDA_TRY(rcuda_span_equals(member, set->name) ? add_counter(config, member, err)
                                                   : add_counters(config, member, err));
  }
  return RCUDA_OK;
}

static const rcuda_option *find_option(rcuda_span word) {
  for (size_t i = 0; i < rcuda_n_options; i++) {
    if (rcuda_span_is(word, rcuda_options[i].name)) return &rcuda_options[i];
  }
  return NULL;
}

static rcuda_status parse_line(rcuda_config *config, size_t line, rcuda_span text,
                               rcuda_error *err) {
  if (rcuda_span_has(text, '\0')) {
    return rcuda_fail(err, RCUDA_CONFIG,
                      "The file holds NUL bytes, as UTF-16 text does.\nSave it as UTF-8.");
  }
  rcuda_span value = rcuda_span_take(&text, '#');
  rcuda_span word = rcuda_span_take_word(&value);
  if (word.size == 0) return RCUDA_OK;

  for (size_t i = 0; i < RCUDA_COUNT(choices); i++) {
    if (!rcuda_span_is(word, choices[i].name)) continue;
    for (int chosen = 0; chosen < 2; chosen++) {
      if (!rcuda_span_is(value, choices[i].values[chosen])) continue;
      memcpy((char *)config + choices[i].setting, &chosen, sizeof chosen);
      return RCUDA_OK;
    }
    return ignore_line(config, line, word, choices[i].expected, err);
  }

  const rcuda_option *option = find_option(word);
  bool is_counter = word.size < RCUDA_WORD_BYTES && rcuda_is_counter(word);
  if (!option && !is_counter) return ignore_line(config, line, word, NULL, err);
  if (value.size > 0) return ignore_line(config, line, word, "a line of its own", err);
  if (!option) return add_counters(config, word, err);
  config->selection |= option->adds;
  return RCUDA_OK;
}

rcuda_status rcuda_config_parse(rcuda_config *config, rcuda_span text, rcuda_error *err) {
  config->selection = rcuda_always_selected;
  config->format = config->enable_on_start = RCUDA_UNSET;
  config->n_counters = config->n_ignored = 0;

  text = rcuda_span_without_bom(text);
  for (size_t line = 1; text.size > 0; line++) {
    rcuda_status status = parse_line(config, line, rcuda_span_take_line(&text), err);
    if (status != RCUDA_OK) {
      err->line = line;
      return status;
    }
  }
  return RCUDA_OK;
}
