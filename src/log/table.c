#include "log/table.h"

#include "base/array.h"

#include <stdlib.h>

size_t rcuda_type_size(rcuda_type type) {
  return type == RCUDA_DOUBLE || type == RCUDA_HEX ? sizeof(double) : sizeof(int32_t);
}

bool rcuda_table_add_column(rcuda_table *table, const char *name, rcuda_type type) {
  if (!rcuda_reserve(&table->columns, &table->capacity, table->n_columns + 1,
                     sizeof *table->columns)) {
    return false;
  }
  table->columns[table->n_columns++] = (rcuda_vector){.name = name, .type = type};
  return true;
}

rcuda_vector *rcuda_table_column(const rcuda_table *table, rcuda_span name) {
  for (size_t i = 0; i < table->n_columns; i++) {
    if (rcuda_span_equals(name, table->columns[i].name)) return &table->columns[i];
  }
  return NULL;
}

void rcuda_table_begin_row(rcuda_table *table) {
  for (size_t i = 0; i < table->n_columns; i++)
    table->columns[i].has_next = false;
}

bool rcuda_table_commit_row(rcuda_table *table) {
  size_t row = table->n_rows;
  for (size_t i = 0; i < table->n_columns; i++) {
    rcuda_vector *column = &table->columns[i];
    size_t size = rcuda_type_size(column->type);
    if (!rcuda_reserve(&column->values, &column->capacity, row + 1, size)) return false;
    if (size == sizeof(double)) {
      ((uint64_t *)column->values)[row] =
          column->has_next ? column->next.bits : RCUDA_MISSING_DOUBLE_BITS;
    } else {
      ((int32_t *)column->values)[row] = column->has_next ? column->next.code : RCUDA_MISSING_CODE;
    }
  }
  table->n_rows++;
  return true;
}

void rcuda_table_clear(rcuda_table *table) {
  for (size_t i = 0; i < table->n_columns; i++)
    free(table->columns[i].values);
  free(table->columns);
  *table = (rcuda_table){0};
}
