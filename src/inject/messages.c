#include "inject/inject.h"
#include "log/escape.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static int file_for_r = -1;

void rcuda_messages_open(void) {
  const char *path = rcuda_variable("RCUDA_REPORT");
  if (path) file_for_r = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

static void say(const char *meaning, const char *detail) {
  char line[4096];
  snprintf(line, sizeof line, "%s%s%s", meaning, *detail ? " " : "", detail);
  for (char *end = line; (end = strchr(end, '\n'));)
    *end = ' ';
  dprintf(STDERR_FILENO, "RCUDA (process %d): %s\n", (int)getpid(), line);
}

void rcuda_remark(const char *format, ...) {
  if (file_for_r >= 0) return;
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  say(text, "");
}

/* One write, so that the lines of several processes do not mix. */
static bool tell_r(const char *name, rcuda_status status, const rcuda_error *error) {
  char line[RCUDA_ESCAPED_BYTES(sizeof error->message) + 128];
  size_t size = (size_t)snprintf(line, sizeof line, "%s,%s,%d,", name, rcuda_status_kind(status),
                                 error->code);
  size += rcuda_escape(line + size, rcuda_span_of(error->message));
  line[size++] = '\n';
  return file_for_r >= 0 && write(file_for_r, line, size) == (ssize_t)size;
}

void rcuda_tell_failure(rcuda_status status, const rcuda_error *err) {
  tell_r("opening", status, err);
  say("Running without the profiler.", err->message);
}

void rcuda_tell_problems(const rcuda_outcome *outcome) {
  static const rcuda_problem limit = {.status = RCUDA_LIMIT}, choice = {.status = RCUDA_CONFIG};
  const rcuda_problem *problems = outcome->problems;
  bool chose_none = outcome->has_finished && !outcome->chose_some && outcome->passed_some;
  const struct {
    const char *name;    /* as profileProgram() knows it */
    const char *meaning; /* NULL if it is for R alone */
    const rcuda_problem *problem;
  } findings[] = {
      {"tracing", "The log is incomplete.", &problems[RCUDA_TRACING_PROBLEM]},
      {"writing", "The log is incomplete.", &problems[RCUDA_WRITING_PROBLEM]},
      {"counting", "The counters could not be collected.", &problems[RCUDA_COUNTING_PROBLEM]},
      {"unknown_counters", "This GPU counts nothing for", &problems[RCUDA_UNKNOWN_COUNTERS]},
      {"sampling", "There are no hot lines.", &problems[RCUDA_SAMPLING_PROBLEM]},
      {"hit_limit", "Capture ended at RCUDA_MAX_OPERATIONS.", outcome->hit_limit ? &limit : NULL},
      {"chose_none", "RCUDA_KERNELS has matched no kernel.", chose_none ? &choice : NULL},
      {"chose_some", NULL, outcome->chose_some ? &choice : NULL},
  };
  static bool was_told[RCUDA_COUNT(findings)];
  for (size_t i = 0; i < RCUDA_COUNT(findings); i++) {
    const rcuda_problem *found = findings[i].problem;
    if (!found || found->status == RCUDA_OK || was_told[i]) continue;
    was_told[i] = true;
    if (!tell_r(findings[i].name, found->status, &found->error) && findings[i].meaning)
      say(findings[i].meaning, found->error.message);
  }
}
