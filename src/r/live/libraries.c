#include "cuda/cupti_api.h"
#include "cuda/library.h"
#include "cuda/nvrtc_api.h"
#include "r/live/live.h"

SEXP rcuda_c_driver_version(void) {
  rcuda_require_driver();
  int version;
  rcuda_stop_on_result(rcuda_driver.version(&version), "tell its version");
  return Rf_ScalarInteger(version);
}

SEXP rcuda_c_loaded_library(SEXP prefix_sexp) {
  return rcuda_string_or_null(rcuda_library_loaded(CHAR(STRING_ELT(prefix_sexp, 0))));
}

static SEXP library_sexp(const void *slot, int version) {
  SEXP result = PROTECT(rcuda_new_named_list(2));
  rcuda_set_element(result, 0, "path", rcuda_string_or_null(rcuda_library_path(slot)));
  rcuda_set_element(result, 1, "version", Rf_ScalarInteger(version));
  UNPROTECT(1);
  return result;
}

SEXP rcuda_c_load_cupti(SEXP path_sexp) {
  rcuda_error err;
  rcuda_stop_on_error(rcuda_cupti_load(rcuda_as_path(path_sexp), &err), &err);
  return library_sexp(&rcuda_cupti.get_version, (int)rcuda_cupti.version);
}

/* Its version is spelt as the driver's: 12040 for 12.4. */
SEXP rcuda_c_load_nvrtc(SEXP path_sexp) {
  rcuda_error err;
  rcuda_stop_on_error(rcuda_nvrtc_load(rcuda_as_path(path_sexp), &err), &err);
  int major = 0;
  int minor = 0;
  rcuda_nvrtc.version(&major, &minor);
  return library_sexp(&rcuda_nvrtc.version, 1000 * major + 10 * minor);
}
