/* A file of CUPTI records: each is this head, the record as CUPTI gave it, and then its string,
 * which is a kernel's or a call's name. gpu/record.cu writes one, and cupti.c plays it back. */
#ifndef STANDIN_RECORDING_H
#define STANDIN_RECORDING_H

#include <stdint.h>

typedef struct {
  uint32_t record_bytes;
  uint32_t string_bytes; /* with its terminator */
} recorded_head;

#endif
