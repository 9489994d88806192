#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool rcuda_reserve(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
  if (needed <= *capacity) return true;
  size_t grown = needed > 2 * *capacity ? needed : 2 * *capacity;
  void *items;
  memcpy(&items, items_address, sizeof items);
  items = realloc(items, grown * item_size);
  if (!items) return false;
  memcpy(items_address, &items, sizeof items);
  *capacity = grown;
  return true;
}
