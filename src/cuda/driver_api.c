#include "cuda/driver_api.h"

#define REQUIRE(member, symbol) {#symbol, &rcuda_driver.member, true},

rcuda_driver_api rcuda_driver;

static const rcuda_symbol symbols[] = {
    {"cuProfilerStart", &rcuda_driver.profiler_start, true},
    {"cuProfilerStop", &rcuda_driver.profiler_stop, true},
    {"cuProfilerInitialize", &rcuda_driver.profiler_initialize, false},
    {"cuModuleGetFunctionCount", &rcuda_driver.module_function_count, false},
    {"cuModuleEnumerateFunctions", &rcuda_driver.module_functions, false},
    {"cuFuncGetName", &rcuda_driver.function_name, false},
    {"cuFuncGetParamInfo", &rcuda_driver.function_parameter, false},
    RCUDA_DRIVER_FUNCTIONS(REQUIRE)};

rcuda_status rcuda_driver_load(rcuda_error *err) {
  static bool is_loaded;
  if (is_loaded) return RCUDA_OK;
  rcuda_error cause;
  if (rcuda_library_open("libcuda.so.1", symbols, RCUDA_COUNT(symbols), &cause) != RCUDA_OK) {
    return rcuda_fail(
        err, RCUDA_NO_DEVICE,
        "No usable NVIDIA driver was found (%s).\n"
        "Install NVIDIA's driver, 525 or later. In a container, pass the GPU through.",
        cause.message);
  }
  is_loaded = true;
  return RCUDA_OK;
}

const char *rcuda_driver_error_name(CUresult result) {
  const char *name = NULL;
  return rcuda_driver.error_name(result, &name) == CUDA_SUCCESS ? name : "CUDA_ERROR_UNKNOWN";
}

rcuda_status rcuda_driver_check(CUresult result, const char *doing, rcuda_error *err) {
  if (result == CUDA_SUCCESS) return RCUDA_OK;
  const char *name = rcuda_driver_error_name(result);
  const char *text = NULL;
  if (rcuda_driver.error_text(result, &text) != CUDA_SUCCESS) text = "no description";
  rcuda_fail(err, RCUDA_DRIVER, "CUDA failed to %s: %s (%s, code %d).", doing, text, name,
             (int)result);
  err->code = (int)result;
  err->code_name = name;
  return RCUDA_DRIVER;
}

rcuda_status rcuda_driver_init(rcuda_error *err) {
  RCUDA_TRY(rcuda_driver_load(err));
  CUresult result = rcuda_driver.init(0);
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) {
    return rcuda_fail(err, RCUDA_NO_DEVICE,
                      "The NVIDIA driver sees no GPU (%s).\n"
                      "Check that nvidia-smi lists one, and that CUDA_VISIBLE_DEVICES does not "
                      "hide it.",
                      rcuda_driver_error_name(result));
  }
  return rcuda_driver_check(result, "start", err);
}
