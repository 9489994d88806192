/* A parsed table, stored by column. */
#ifndef RCUDA_TABLE_H
#define RCUDA_TABLE_H

#include "log/schema.h"

/* "Not known" has the bits of R's NA, so a column becomes an R vector by memcpy. */
#define RCUDA_MISSING_CODE INT32_MIN
#define RCUDA_MISSING_DOUBLE_BITS 0x7FF00000000007A2U

typedef union {
  double number; /* RCUDA_DOUBLE and RCUDA_HEX */
  int32_t code;  /* the other types; for text, its number in the log's dictionary */
  uint64_t bits;
} rcuda_value;

typedef struct {
  const char *name;
  rcuda_type type;
  void *values;
  size_t capacity;
  rcuda_value next; /* its value in the row being parsed */
  bool has_next;
} rcuda_vector;

/* A zeroed table is empty. Names belong to the log's dictionary. */
typedef struct {
  const char *name;
  rcuda_vector *columns;
  size_t n_columns, capacity, n_rows;
} rcuda_table;

size_t rcuda_type_size(rcuda_type type);
bool rcuda_table_add_column(rcuda_table *table, const char *name, rcuda_type type);
rcuda_vector *rcuda_table_column(const rcuda_table *table, rcuda_span name);

/* A row is built in its columns' `next`, so a damaged one can be dropped half way. */
void rcuda_table_begin_row(rcuda_table *table);
bool rcuda_table_commit_row(rcuda_table *table);
void rcuda_table_clear(rcuda_table *table);

#endif
