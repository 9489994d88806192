#ifndef RCUDA_ARRAY_H
#define RCUDA_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

/* Grows the malloc'd array at *items_address to hold `needed` items. On failure it is unchanged. */
bool rcuda_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size);

/* Says that new memory is about to be written whole, so that it can get huge pages. */
void rcuda_expect_filling(void *bytes, size_t size);

#endif
