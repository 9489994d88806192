/* Opens NVIDIA's libraries at run time. None is ever closed: they keep threads of their own. */
#ifndef RCUDA_LIBRARY_H
#define RCUDA_LIBRARY_H

#include "base/status.h"

#include <stdbool.h>

typedef struct {
  const char *name;
  void *slot; /* the address of a function pointer */
  bool required;
} rcuda_symbol;

/* For a list of X(member, symbol): a member that points to the function that a header declares. */
#define RCUDA_POINTER_TO(member, symbol) __typeof__(symbol) *(member);

/* Fails with RCUDA_UNSUPPORTED and the loader's reason. */
rcuda_status rcuda_library_open(const char *path, const rcuda_symbol *symbols, size_t n_symbols,
                                rcuda_error *err);

/* The path of a loaded library whose file name starts with `prefix`, or NULL. */
const char *rcuda_library_loaded(const char *prefix);

/* The path of the library that holds the function whose pointer is at `slot`, or NULL. */
const char *rcuda_library_path(const void *slot);

/* Keeps our own code mapped for good, as it must be once CUPTI holds pointers into it. */
void rcuda_library_pin_self(void);

#endif
