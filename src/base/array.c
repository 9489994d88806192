#include "base/array.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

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

/* Faults on small pages take a fifth of the time to read a large log. It is only a hint. */
void rcuda_expect_filling(void *bytes, size_t size) {
  const size_t huge_page = (size_t)2 << 20;
  size_t skipped = (huge_page - (uintptr_t)bytes % huge_page) % huge_page;
  if (size < skipped + huge_page) return;
  madvise((char *)bytes + skipped, (size - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}
