#include "inject/inject.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Writes what the start of *rest stands for, and moves past that. Returns as snprintf does. */
static int expand(const char **rest, char *out, size_t capacity) {
  const char *mark = *rest;
  const char *brace = strncmp(mark, "%q{", 3) == 0 ? strchr(mark, '}') : NULL;
  if (brace) {
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(brace - mark - 3), mark + 3);
    const char *value = rcuda_variable(name);
    *rest = brace + 1;
    return snprintf(out, capacity, "%s", value ? value : "");
  }
  if (mark[0] != '%' || !mark[1] || !strchr("dph%", mark[1])) {
    return snprintf(out, capacity, "%c", *(*rest)++);
  }
  *rest += 2;
  if (mark[1] == '%') return snprintf(out, capacity, "%%");
  if (mark[1] == 'p') return snprintf(out, capacity, "%d", (int)getpid());
  /* The old profiler gave each context a log. Ours holds them all, under the first one's number. */
  if (mark[1] == 'd') return snprintf(out, capacity, "0");
  struct utsname machine;
  uname(&machine);
  return snprintf(out, capacity, "%s", machine.nodename);
}

rcuda_status rcuda_log_file_name(const char *pattern, char *path, size_t capacity,
                                 rcuda_error *err) {
  size_t size = 0;
  while (*pattern && size < capacity)
    size += (size_t)expand(&pattern, path + size, capacity - size);
  if (size < capacity) return RCUDA_OK;
  return rcuda_fail(err, RCUDA_IO, "COMPUTE_PROFILE_LOG is too long for a file's name.");
}

static int create(const char *path) {
  return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* From run.log to the first of run.1.log, run.2.log, ... that is free. A process that is still
 * writing to it goes on doing so, and no lock is needed, which shared file systems may lack. */
static bool move_aside(const char *path) {
  const char *dot = strrchr(path, '.');
  const char *extension = dot && !strchr(dot, '/') ? dot : path + strlen(path);
  char aside[PATH_MAX + 16];
  int reserved = -1;
  for (int number = 1; reserved < 0; number++) {
    snprintf(aside, sizeof aside, "%.*s.%d%s", (int)(extension - path), path, number, extension);
    reserved = create(aside);
    if (reserved < 0 && errno != EEXIST) return false;
  }
  close(reserved);
  if (rename(path, aside) == 0) {
    rcuda_remark("The earlier '%s' is now '%s'. Put %%p in COMPUTE_PROFILE_LOG to give each "
                 "process a name of its own.",
                 path, aside);
    return true;
  }
  int cause = errno;
  unlink(aside);
  errno = cause;
  return cause == ENOENT; /* another process was quicker */
}

/* Another process may have only just begun to write it. */
static bool may_be_log(const char *path) {
  static const char opening[] = "# CUDA_PROFILE_LOG_VERSION";
  char found[sizeof opening - 1];
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return errno == ENOENT;
  ssize_t size = read(descriptor, found, sizeof found);
  close(descriptor);
  return size >= 0 && memcmp(found, opening, (size_t)size) == 0;
}

static int open_anew(const char *path) {
  for (;;) {
    int descriptor = create(path);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
    struct stat found;
    /* Such as a pipe, or /dev/stderr. */
    if (lstat(path, &found) == 0 && !S_ISREG(found.st_mode)) {
      return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    }
    if (!may_be_log(path)) {
      errno = EEXIST;
      return -1;
    }
    if (!move_aside(path)) return -1;
  }
}

static struct {
  int descriptor;
  char path[PATH_MAX]; /* absolute, as the program may change its working directory */
} log_file = {.descriptor = -1};

int rcuda_log_file_open(const char *path) {
  log_file.descriptor = open_anew(path);
  if (log_file.descriptor >= 0 && !realpath(path, log_file.path)) log_file.path[0] = '\0';
  return log_file.descriptor;
}

void rcuda_log_file_restore(void) {
  struct stat file;
  if (fstat(log_file.descriptor, &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink > 0 ||
      !log_file.path[0]) {
    return;
  }
  char held[32];
  snprintf(held, sizeof held, "/proc/self/fd/%d", log_file.descriptor);
  int from = open(held, O_RDONLY | O_CLOEXEC);
  int to = from < 0 ? -1 : open_anew(log_file.path);
  off_t n_copied = 0;
  while (to >= 0 && sendfile(to, from, &n_copied, INT_MAX) > 0)
    continue;
  rcuda_remark("'%s' was deleted during capture. %s", log_file.path,
               n_copied == file.st_size ? "It has been written again, whole."
                                        : "It could not be written again.");
  if (from >= 0) close(from);
  if (to >= 0) close(to);
}
