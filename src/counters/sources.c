#include "counters/sources.h"

#include "base/span.h"
#include "host/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_LINE_BYTES = 500 };

typedef struct source {
  struct source *next;
  char *text;
  char name[];
} source;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static source *sources;

/* The link that points to it, or else the list's final NULL. */
static source **link_to(const char *name) {
  source **link = &sources;
  while (*link && strcmp((*link)->name, name) != 0)
    link = &(*link)->next;
  return link;
}

bool rcuda_source_remember(const char *name, const char *text) {
  RCUDA_HOLD(lock);
  source **link = link_to(name);
  if (!*link) *link = calloc(1, sizeof(source) + strlen(name) + 1);
  if (!*link) return false;
  memcpy((*link)->name, name, strlen(name) + 1);
  free((*link)->text);
  (*link)->text = strdup(text);
  return (*link)->text != NULL;
}

static char *read_line(FILE *file, uint32_t line) {
  if (!file) return NULL;
  char *text = NULL;
  size_t text_capacity = 0;
  while (line > 0 && getline(&text, &text_capacity, file) >= 0)
    line--;
  fclose(file);
  rcuda_span found = rcuda_span_trim(rcuda_span_of(line == 0 && text ? text : ""));
  char *copy = found.size > 0
                   ? strndup(found.text, found.size < MAX_LINE_BYTES ? found.size : MAX_LINE_BYTES)
                   : NULL;
  free(text);
  return copy;
}

char *rcuda_source_line(const char *name, uint32_t line) {
  pthread_mutex_lock(&lock);
  const source *kept = *link_to(name);
  char *text =
      kept && kept->text ? read_line(fmemopen(kept->text, strlen(kept->text), "r"), line) : NULL;
  pthread_mutex_unlock(&lock);
  struct stat file;
  if (kept || stat(name, &file) != 0 || !S_ISREG(file.st_mode)) return text;
  return read_line(fopen(name, "re"), line);
}
