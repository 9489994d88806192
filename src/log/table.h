/* A parsed table, stored by column. */
#ifndef RCUDA_TABLE_H
#define RCUDA_TABLE_H

#include "log/dictionary.h"
#include "log/schema.h"

/* "Not known" has the bits of R's NA, so a column becomes an R vector by memcpy. */
#define RCUDA_MISSING_CODE INT32_MIN
#define RCUDA_MISSING_DOUBLE_BITS 0x7FF00000000007A2U

typedef union {
  double number; /* RCUDA_DOUBLE and RCUDA_HEX */
  int32_t code;  /* RCUDA_INTEGER and RCUDA_LOGICAL */
  rcuda_span text;
  uint64_t bits;
} rcuda_value;

typedef struct {
  const char *name;
  void *values;     /* doubles, or codes; a text's code is its number in the dictionary */
  rcuda_value next; /* its value in the row being parsed */
  rcuda_type type;
  bool has_next;
  bool is_guessed; /* only its values tell its type */
  int text_votes;  /* of those values, how many more were words than numbers */
} rcuda_vector;

/* A zeroed table is empty. Names belong to the log. */
typedef struct {
  const char *name;
  rcuda_vector *columns;
  size_t n_columns, column_capacity;
  size_t n_rows, row_capacity;
} rcuda_table;

static inline size_t rcuda_type_size(rcuda_type type) {
  return type == RCUDA_DOUBLE || type == RCUDA_HEX ? sizeof(double) : sizeof(int32_t);
}

/* Only while the table has no rows. */
bool rcuda_table_add_column(rcuda_table *table, const char *name, rcuda_type type);
rcuda_vector *rcuda_table_column(const rcuda_table *table, const char *name);

/* NaN where the value is not known, the column is text, or there is no column. */
double rcuda_number_at(const rcuda_vector *column, size_t row);

/* A row is built in its columns' `next`, so a damaged one can be dropped half way. */
static inline void rcuda_table_begin_row(rcuda_table *table) {
  for (size_t i = 0; i < table->n_columns; i++)
    table->columns[i].has_next = false;
}
bool rcuda_table_commit_row(rcuda_table *table, rcuda_dictionary *dictionary);

/* Changes nothing, and returns false, if the column holds a number. */
bool rcuda_table_make_text(rcuda_table *table, rcuda_vector *column);
void rcuda_table_keep_rows(rcuda_table *table, const bool *is_kept);
void rcuda_table_clear(rcuda_table *table);

#endif
