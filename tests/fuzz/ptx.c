#include "ptx/syntax.h"

/* Reads every byte, so that a span which strays out of the input is caught. */
static void touch(rcuda_span span) {
  volatile uint64_t hash = rcuda_hash(RCUDA_HASH_SEED, span.text, span.size);
  (void)hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rcuda_span ptx = {(const char *)data, size};
  for (rcuda_ptx_kernel kernel; rcuda_ptx_next_kernel(&ptx, &kernel);) {
    touch(kernel.name);
    touch(kernel.body);
    for (rcuda_ptx_parameter parameter; rcuda_ptx_next_parameter(&kernel, &parameter);)
      touch(parameter.type);
  }
  return 0;
}
