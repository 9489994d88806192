/* What the entries that call the driver share. */
#ifndef RCUDA_LIVE_H
#define RCUDA_LIVE_H

#include "capture/own_work.h"
#include "cuda/driver_api.h"
#include "r/entries.h"

#include <sys/types.h>

/* A module, memory or stream, with the context that it lives in. */
typedef struct rcuda_handle {
  CUcontext context;
  unsigned long long context_id;
  pid_t process;
  void (*release)(const struct rcuda_handle *handle); /* NULL until there is a resource */
  union {
    struct {
      CUmodule module;
      CUdeviceptr timers; /* its rcuda_timer_table, or 0 */
    };
    CUstream stream;
    struct {
      CUdeviceptr address;
      void *pinned; /* in place of `address`, for page-locked host memory */
      size_t size_bytes;
    };
  };
} rcuda_handle;

/* An external pointer to a handle in `context`, or in the current one when that is NULL. */
SEXP rcuda_new_handle(CUcontext context);

static inline rcuda_handle *rcuda_handle_of(SEXP handle_xptr) {
  return R_ExternalPtrAddr(handle_xptr);
}

/* False for a handle that a forked child has inherited. */
bool rcuda_is_of_this_process(const rcuda_handle *handle);

static inline rcuda_place rcuda_place_in(const rcuda_handle *handle, CUdeviceptr address) {
  return (rcuda_place){handle->context, handle->context_id, address};
}

/* CUDA_ERROR_CONTEXT_IS_DESTROYED once another library has reset the handle's context. */
CUresult rcuda_check_context(const rcuda_handle *handle);

/* Makes the handle's context current, and returns the one to go back to. Nothing that can jump
 * may come between the two. */
CUcontext rcuda_enter_context(const rcuda_handle *handle);
void rcuda_leave_context(const rcuda_handle *handle, CUcontext previous);

void rcuda_stop_on_result(CUresult result, const char *doing);
void rcuda_require_driver(void);

#endif
