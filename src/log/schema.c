#include "log/schema.h"

#include "base/status.h"

static const char *const type_names[] = {
    [RCUDA_TEXT] = "text",       [RCUDA_DOUBLE] = "double", [RCUDA_INTEGER] = "integer",
    [RCUDA_LOGICAL] = "logical", [RCUDA_HEX] = "hex",
};

const char *rcuda_type_name(rcuda_type type) {
  return type_names[type];
}

rcuda_type rcuda_type_named(rcuda_span name) {
  for (size_t type = 0; type < RCUDA_COUNT(type_names); type++) {
    if (rcuda_span_is(name, type_names[type])) return (rcuda_type)type;
  }
  return RCUDA_TEXT;
}
