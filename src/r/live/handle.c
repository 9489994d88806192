#include "r/live/live.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static pid_t this_process; /* kept, as each launch asks and getpid() is a system call */

static void note_process(void) {
  this_process = getpid();
}

bool rcuda_is_of_this_process(const rcuda_handle *handle) {
  return handle->process == this_process;
}

void rcuda_stop_on_result(CUresult result, const char *doing) {
  rcuda_error err;
  rcuda_stop_on_error(rcuda_driver_check(result, doing, &err), &err);
}

void rcuda_require_driver(void) {
  rcuda_error err;
  rcuda_stop_on_error(rcuda_driver_load(&err), &err);
}

CUcontext rcuda_enter_context(const rcuda_handle *handle) {
  CUcontext previous = NULL;
  rcuda_driver.context_current(&previous);
  if (previous != handle->context) rcuda_driver.context_set(handle->context);
  return previous;
}

void rcuda_leave_context(const rcuda_handle *handle, CUcontext previous) {
  if (previous != handle->context) rcuda_driver.context_set(previous);
}

/* A primary context keeps its address through a reset, but not its id. */
CUresult rcuda_check_context(const rcuda_handle *handle) {
  unsigned long long id;
  CUresult result = rcuda_driver.context_id(handle->context, &id);
  bool is_replaced = result == CUDA_SUCCESS && id != handle->context_id;
  return is_replaced ? CUDA_ERROR_CONTEXT_IS_DESTROYED : result;
}

/* After a fork, or once another library has reset the context, the address is someone else's. */
static bool still_exists(const rcuda_handle *handle) {
  return rcuda_is_of_this_process(handle) && rcuda_check_context(handle) == CUDA_SUCCESS;
}

static void finalize_handle(SEXP handle_xptr) {
  rcuda_handle *handle = rcuda_handle_of(handle_xptr);
  if (handle && handle->release && still_exists(handle)) {
    CUcontext previous = rcuda_enter_context(handle);
    handle->release(handle);
    rcuda_leave_context(handle, previous);
  }
  free(handle);
  R_ClearExternalPtr(handle_xptr);
}

SEXP rcuda_new_handle(CUcontext context) {
  SEXP handle_xptr = PROTECT(rcuda_new_owner(finalize_handle));
  rcuda_handle *handle = calloc(1, sizeof *handle);
  if (!handle) Rf_error("Out of host memory.");
  R_SetExternalPtrAddr(handle_xptr, handle);
  if (this_process == 0) {
    note_process();
    pthread_atfork(NULL, NULL, note_process);
  }
  handle->process = this_process;
  handle->context = context;
  if (!context)
    rcuda_stop_on_result(rcuda_driver.context_current(&handle->context), "find the context");
  rcuda_stop_on_result(rcuda_driver.context_id(handle->context, &handle->context_id),
                       "find the context");
  UNPROTECT(1);
  return handle_xptr;
}

SEXP rcuda_c_handle_release(SEXP handle_xptr) {
  finalize_handle(handle_xptr);
  return R_NilValue;
}

/* The id of the handle's context; NA for a handle that was saved and loaded, or forked. */
SEXP rcuda_c_handle_context(SEXP handle_xptr) {
  const rcuda_handle *handle =
      TYPEOF(handle_xptr) == EXTPTRSXP ? rcuda_handle_of(handle_xptr) : NULL;
  return Rf_ScalarReal(handle && rcuda_is_of_this_process(handle) ? (double)handle->context_id
                                                                  : NA_REAL);
}
