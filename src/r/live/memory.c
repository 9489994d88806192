#include "r/live/live.h"

#include <stdio.h>

static void free_memory(const rcuda_handle *handle) {
  rcuda_driver.release(handle->address);
}

/* Allocates beside another handle, or in the current context when that is NULL. When the device is
 * full it returns NULL, unless this is the last try. */
SEXP rcuda_c_allocate(SEXP size_sexp, SEXP neighbour_xptr, SEXP is_last_try_sexp) {
  CUcontext context = Rf_isNull(neighbour_xptr) ? NULL : rcuda_handle_of(neighbour_xptr)->context;
  SEXP memory_xptr = PROTECT(rcuda_new_handle(context));
  rcuda_handle *memory = rcuda_handle_of(memory_xptr);
  memory->size_bytes = (size_t)Rf_asReal(size_sexp);

  CUresult result = CUDA_SUCCESS;
  if (memory->size_bytes > 0) {
    CUcontext previous = rcuda_enter_context(memory);
    result = rcuda_driver.allocate(&memory->address, memory->size_bytes);
    rcuda_leave_context(memory, previous);
    if (result == CUDA_SUCCESS) memory->release = free_memory;
  }
  char doing[64];
  snprintf(doing, sizeof doing, "allocate %zu bytes", memory->size_bytes);
  bool may_retry = result == CUDA_ERROR_OUT_OF_MEMORY && !Rf_asLogical(is_last_try_sexp);
  if (!may_retry) rcuda_stop_on_result(result, doing);
  UNPROTECT(1);
  return may_retry ? R_NilValue : memory_xptr;
}

SEXP rcuda_c_copy_in(SEXP memory_xptr, SEXP bytes_sexp) {
  const rcuda_handle *memory = rcuda_handle_of(memory_xptr);
  rcuda_span bytes = rcuda_raw_span(bytes_sexp);
  if (bytes.size == 0) return R_NilValue;
  CUcontext previous = rcuda_enter_context(memory);
  CUresult result = rcuda_driver.copy_in(memory->address, bytes.text, bytes.size);
  rcuda_leave_context(memory, previous);
  rcuda_stop_on_result(result, "copy to the device");
  return R_NilValue;
}

SEXP rcuda_c_copy_out(SEXP memory_xptr) {
  const rcuda_handle *memory = rcuda_handle_of(memory_xptr);
  SEXP bytes = PROTECT(Rf_allocVector(RAWSXP, (R_xlen_t)memory->size_bytes));
  if (memory->size_bytes > 0) {
    CUcontext previous = rcuda_enter_context(memory);
    CUresult result = rcuda_driver.copy_out(RAW(bytes), memory->address, memory->size_bytes);
    rcuda_leave_context(memory, previous);
    rcuda_stop_on_result(result, "copy from the device");
  }
  UNPROTECT(1);
  return bytes;
}
