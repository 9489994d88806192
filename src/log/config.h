/* The profiler's configuration file. A config owns no memory, so it can be copied or dropped. */
#ifndef RCUDA_CONFIG_H
#define RCUDA_CONFIG_H

#include "base/status.h"
#include "log/columns.h"

enum { RCUDA_MAX_COUNTERS = 256, RCUDA_MAX_IGNORED = 64, RCUDA_WORD_BYTES = 160, RCUDA_UNSET = -1 };

typedef struct {
  size_t line;
  char word[RCUDA_WORD_BYTES];
  const char *expected; /* what a known word takes; NULL when the word is unknown */
} rcuda_ignored_line;

typedef struct {
  rcuda_selection selection;
  int format;          /* an rcuda_format, or RCUDA_UNSET */
  int enable_on_start; /* 0, 1 or RCUDA_UNSET */
  char counters[RCUDA_MAX_COUNTERS][RCUDA_WORD_BYTES];
  size_t n_counters;
  rcuda_ignored_line ignored[RCUDA_MAX_IGNORED];
  size_t n_ignored;
} rcuda_config;

rcuda_status rcuda_config_parse(rcuda_config *config, rcuda_span text, rcuda_error *err);

/* Walks every word that a config may hold by name: NULL after the last. */
const char *rcuda_config_word(size_t index);

#endif
