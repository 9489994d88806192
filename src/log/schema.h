/* What the writer and the parser share: typed columns, and the marks of the log's grammar. */
#ifndef RCUDA_SCHEMA_H
#define RCUDA_SCHEMA_H

#include "base/span.h"

#define RCUDA_LOG_VERSION 1
#define RCUDA_SIDE_ROW_MARK "#>"

/* The fuzzer lowers it, so that short inputs reach the ends of the buffers. */
#ifndef RCUDA_MAX_LINE_BYTES
#define RCUDA_MAX_LINE_BYTES (1 << 20)
#endif

enum { RCUDA_MAX_COLUMNS = 4096, RCUDA_MAX_TABLES = 256 };

/* The values of the driver's CUoutput_mode. */
typedef enum { RCUDA_KEY_VALUE, RCUDA_CSV } rcuda_format;

typedef enum { RCUDA_TEXT, RCUDA_DOUBLE, RCUDA_INTEGER, RCUDA_LOGICAL, RCUDA_HEX } rcuda_type;

typedef struct {
  const char *name;
  rcuda_type type;
} rcuda_column;

typedef struct {
  const char *name; /* NULL for the table of operations */
  const rcuda_column *columns;
  size_t n_columns;
} rcuda_schema;

extern const char *const rcuda_type_names[];

/* A type from a later release reads as text. */
rcuda_type rcuda_type_named(rcuda_span name);

#endif
