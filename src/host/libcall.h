#ifndef RCUDA_LIBCALL_H
#define RCUDA_LIBCALL_H

#include <stdint.h>

/* The CUDA library function that the calling thread is inside, or NULL. The name lasts for good.
 * `work` is any address that stands for what is being launched, such as the kernel's name.
 * If it had to unwind the stack, which is slow, it sets *unwound_at_ns to when that began. */
const char *rcuda_libcall(const void *work, int64_t *unwound_at_ns);

#endif
