#include "r/live/live.h"

#include <stdio.h>
#include <string.h>

enum { JIT_LOG_BYTES = 768 };

static void unload_module(const rcuda_handle *handle) {
  rcuda_driver.module_unload(handle->module);
}

/* PTX must end in a NUL. The module keeps its image, which lazy loading may read again. */
SEXP rcuda_c_module_load(SEXP image_sexp) {
  SEXP module_xptr = PROTECT(rcuda_new_handle(NULL));
  R_SetExternalPtrProtected(module_xptr, image_sexp);
  rcuda_handle *handle = rcuda_handle_of(module_xptr);

  char log[JIT_LOG_BYTES] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log,
                    (void *)JIT_LOG_BYTES}; /* NOLINT(performance-no-int-to-ptr): the API's way */
  CUresult result = rcuda_driver.module_load(&handle->module, RAW(image_sexp), 2, options, values);
  rcuda_error err;
  rcuda_status status = rcuda_driver_check(result, "load the module", &err);
  if (status != RCUDA_OK && log[0]) {
    size_t used = strlen(err.message);
    snprintf(err.message + used, sizeof err.message - used, "\n%s", log);
  }
  rcuda_stop_on_error(status, &err);
  handle->release = unload_module;
  UNPROTECT(1);
  return module_xptr;
}

static SEXP sizes_sexp(CUfunction function) {
  size_t count = 0;
  size_t offset;
  size_t size;
  while (rcuda_driver.function_parameter(function, count, &offset, &size) == CUDA_SUCCESS)
    count++;
  SEXP sizes = Rf_allocVector(REALSXP, (R_xlen_t)count);
  for (size_t i = 0; i < count; i++) {
    rcuda_driver.function_parameter(function, i, &offset, &size);
    REAL(sizes)[i] = (double)size;
  }
  return sizes;
}

/* Each kernel's parameter sizes, by its symbol; NULL where the driver cannot list them. The
 * module's context must be current. */
SEXP rcuda_c_module_parameter_sizes(SEXP module_xptr) {
  if (!rcuda_driver.module_functions || !rcuda_driver.function_parameter) return R_NilValue;
  const char *doing = "list the module's kernels";
  CUmodule module = rcuda_handle_of(module_xptr)->module;
  unsigned count;
  rcuda_stop_on_result(rcuda_driver.module_function_count(&count, module), doing);
  CUfunction *functions = (CUfunction *)R_alloc(count, sizeof(void *));
  if (count > 0)
    rcuda_stop_on_result(rcuda_driver.module_functions(functions, count, module), doing);

  SEXP kernels = PROTECT(rcuda_new_named_list(count));
  for (unsigned i = 0; i < count; i++) {
    const char *name;
    CUfunction loaded; /* a listed function may not be loaded yet */
    rcuda_stop_on_result(rcuda_driver.function_name(&name, functions[i]), doing);
    rcuda_stop_on_result(rcuda_driver.module_function(&loaded, module, name), doing);
    rcuda_set_element(kernels, i, name, sizes_sexp(loaded));
  }
  UNPROTECT(1);
  return kernels;
}

/* The result keeps its module alive, as its protected value. */
SEXP rcuda_c_module_function(SEXP module_xptr, SEXP symbol_sexp) {
  const rcuda_handle *handle = rcuda_handle_of(module_xptr);
  const char *symbol = CHAR(STRING_ELT(symbol_sexp, 0));
  CUfunction function;
  CUcontext previous = rcuda_enter_context(handle);
  CUresult result = rcuda_driver.module_function(&function, handle->module, symbol);
  rcuda_leave_context(handle, previous);
  rcuda_stop_on_result(result, "find the kernel");
  return R_MakeExternalPtr(function, R_NilValue, module_xptr);
}
