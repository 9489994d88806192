#include "log/table.h"

#include "base/array.h"

#include <math.h>
#include <stdlib.h>

bool rcuda_table_add_column(rcuda_table *table, const char *name, rcuda_type type) {
  if (!rcuda_reserve(&table->columns, &table->column_capacity, table->n_columns + 1,
                     sizeof *table->columns)) {
    return false;
  }
  table->columns[table->n_columns++] = (rcuda_vector){.name = name, .type = type};
  return true;
}

rcuda_vector *rcuda_table_column(const rcuda_table *table, const char *name) {
  for (size_t i = 0; i < table->n_columns; i++) {
    if (strcmp(name, table->columns[i].name) == 0) return &table->columns[i];
  }
  return NULL;
}

double rcuda_number_at(const rcuda_vector *column, size_t row) {
  if (!column || column->type == RCUDA_TEXT) return NAN;
  if (rcuda_type_size(column->type) == sizeof(double)) return ((double *)column->values)[row];
  int32_t code = ((int32_t *)column->values)[row];
  return code == RCUDA_MISSING_CODE ? NAN : (double)code;
}

static bool grow_rows(rcuda_table *table) {
  size_t capacity = table->row_capacity > 0 ? 2 * table->row_capacity : 4;
  for (size_t i = 0; i < table->n_columns; i++) {
    rcuda_vector *column = &table->columns[i];
    void *values = realloc(column->values, capacity * rcuda_type_size(column->type));
    if (!values) return false;
    column->values = values;
  }
  table->row_capacity = capacity;
  return true;
}

bool rcuda_table_commit_row(rcuda_table *table, rcuda_dictionary *dictionary) {
  size_t row = table->n_rows;
  if (row == table->row_capacity && !grow_rows(table)) return false;
  for (size_t i = 0; i < table->n_columns; i++) {
    rcuda_vector *column = &table->columns[i];
    if (rcuda_type_size(column->type) == sizeof(double)) {
      uint64_t bits = column->has_next ? column->next.bits : RCUDA_MISSING_DOUBLE_BITS;
      memcpy((double *)column->values + row, &bits, sizeof bits);
      continue;
    }
    int32_t code = column->has_next ? column->next.code : RCUDA_MISSING_CODE;
    if (column->type == RCUDA_TEXT && column->has_next) {
      code = rcuda_dictionary_add(dictionary, column->next.text);
      if (code < 0) return false;
    }
    ((int32_t *)column->values)[row] = code;
  }
  table->n_rows++;
  return true;
}

bool rcuda_table_make_text(rcuda_table *table, rcuda_vector *column) {
  for (size_t row = 0; row < table->n_rows; row++) {
    if (!isnan(rcuda_number_at(column, row))) return false;
  }
  column->type = RCUDA_TEXT;
  for (size_t row = 0; row < table->n_rows; row++)
    ((int32_t *)column->values)[row] = RCUDA_MISSING_CODE;
  return true;
}

void rcuda_table_keep_rows(rcuda_table *table, const bool *is_kept) {
  size_t n_kept = 0;
  for (size_t i = 0; i < table->n_columns; i++) {
    char *values = table->columns[i].values;
    size_t size = rcuda_type_size(table->columns[i].type);
    n_kept = 0;
    for (size_t row = 0; row < table->n_rows; row++) {
      if (is_kept[row]) memmove(values + size * n_kept++, values + size * row, size);
    }
  }
  table->n_rows = n_kept;
}

void rcuda_table_clear(rcuda_table *table) {
  for (size_t i = 0; i < table->n_columns; i++)
    free(table->columns[i].values);
  free(table->columns);
  *table = (rcuda_table){0};
}
