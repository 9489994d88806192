/* Every fallible core call returns a status and explains it in the caller's error. */
#ifndef RCUDA_STATUS_H
#define RCUDA_STATUS_H

#include <stddef.h>

typedef enum {
  RCUDA_OK,
  RCUDA_NO_DEVICE,
  RCUDA_DRIVER,
  RCUDA_CONFIG,
  RCUDA_PARSE,
  RCUDA_IO,
  RCUDA_LIMIT,
  RCUDA_BUSY,
  RCUDA_UNSUPPORTED,
  RCUDA_PERMISSION,
  RCUDA_ARGUMENT,
} rcuda_status;

typedef struct {
  char message[1024];
  size_t line;           /* of the text being parsed, or 0 */
  int code;              /* the driver's or CUPTI's, or 0 */
  const char *code_name; /* static storage, or NULL */
} rcuda_error;

/* A failure that is kept, to be told later. Zeroed, there is none. */
typedef struct {
  rcuda_status status;
  rcuda_error error;
} rcuda_problem;

/* Resets err to the formatted message and returns status. */
rcuda_status rcuda_fail(rcuda_error *err, rcuda_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
rcuda_status rcuda_fail_memory(rcuda_error *err);

/* As in the classes of R's conditions, after "rcuda_". */
const char *rcuda_status_kind(rcuda_status status);

/* Adds formatted text to the message, as much as fits. It needs stdio.h and string.h. */
#define RCUDA_APPEND(err, ...)                                                                     \
  snprintf(strchr((err)->message, 0), sizeof(err)->message - strlen((err)->message), __VA_ARGS__)

#define RCUDA_TRY(call)                                                                            \
  do {                                                                                             \
    rcuda_status tried = (call);                                                                   \
    if (tried != RCUDA_OK) return tried;                                                           \
  } while (0)

#define RCUDA_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif
