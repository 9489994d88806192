#include "log/schema.h"

#include "base/status.h"

const char *const rcuda_type_names[] = {
    [RCUDA_TEXT] = "text",       [RCUDA_DOUBLE] = "double", [RCUDA_INTEGER] = "integer",
    [RCUDA_LOGICAL] = "logical", [RCUDA_HEX] = "hex",
};

rcuda_type rcuda_type_named(rcuda_span name) {
  for (size_t type = 0; type < RCUDA_COUNT(rcuda_type_names); type++) {
    if (rcuda_span_is(name, rcuda_type_names[type])) return (rcuda_type)type;
  }
  return RCUDA_TEXT;
}
