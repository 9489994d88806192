/* Names and opens the injected profiler's log. */
#ifndef RCUDA_LOG_FILE_H
#define RCUDA_LOG_FILE_H

#include "base/status.h"

/* Fills in %d, %p, %h, %q{VARIABLE} and %%. Any other % stays as it is. */
rcuda_status rcuda_log_file_name(const char *pattern, char *path, size_t capacity,
                                 rcuda_error *err);

/* An rcuda_file_opener that destroys nothing: a file of that name is first moved aside. */
int rcuda_log_file_open(const char *path);

/* As the profile ends: writes the log again if it has been deleted, and says so. */
void rcuda_log_file_restore(void);

#endif
