/* Splits a line of delimited text. */
#ifndef RCUDA_FIELDS_H
#define RCUDA_FIELDS_H

#include "base/span.h"

typedef struct {
  rcuda_span rest;
  bool ended;
} rcuda_fields;

static inline rcuda_fields rcuda_fields_of(rcuda_span line) {
  return (rcuda_fields){line, false};
}

/* Gives the next field, without its blanks or the quotes that a spreadsheet put round it. */
bool rcuda_next_field(rcuda_fields *fields, rcuda_span *field);

/* Drops the empty fields with which a spreadsheet pads a line. */
rcuda_span rcuda_without_padding(rcuda_span line);

#endif
