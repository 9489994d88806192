#include "cuda/driver_api.h"
#include "cuda/library.h"
#include "inject/inject.h"

#include <limits.h>
#include <stdio.h>

static bool loads(const char *path) {
  return rcuda_cupti_load(path, &(rcuda_error){0}) == RCUDA_OK;
}

/* One path a line, from profileProgram(). */
static bool loads_one_that_r_found(void) {
  const char *paths = rcuda_variable("RCUDA_CUPTI_FOUND");
  for (rcuda_span rest = rcuda_span_of(paths ? paths : ""); rest.size > 0;) {
    rcuda_span line = rcuda_span_take(&rest, '\n');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", (int)line.size, line.text);
    if (loads(path)) return true;
  }
  return false;
}

static bool loads_below(const char *root, int major) {
  static const char *const folders[] = {"lib64", "lib", "extras/CUPTI/lib64"};
  for (size_t i = 0; root && i < RCUDA_COUNT(folders); i++) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/libcupti.so.%d", root, folders[i], major);
    if (loads(path)) return true;
  }
  return false;
}

static bool loads_installed(int major) {
  char soname[32];
  snprintf(soname, sizeof soname, "libcupti.so.%d", major);
  return loads_below(rcuda_variable("CUDA_HOME"), major) ||
         loads_below(rcuda_variable("CUDA_PATH"), major) || loads(soname) ||
         loads_below("/usr/local/cuda", major) ||
         loads_below(rcuda_variable("CONDA_PREFIX"), major) || loads_below("/opt/cuda", major);
}

rcuda_status rcuda_cupti_search(rcuda_error *err) {
  /* Two CUPTIs in a process clash, and a setting must not be passed over in silence. */
  const char *only = rcuda_library_loaded("libcupti");
  if (!only) only = rcuda_variable("RCUDA_CUPTI");
  rcuda_error cause = {.message = "none is in the usual places"};
  if (only) {
    if (rcuda_cupti_load(only, &cause) == RCUDA_OK) return RCUDA_OK;
  } else {
    if (loads_one_that_r_found()) return RCUDA_OK;
    int version = 0;
    rcuda_driver.version(&version); /* it answers before CUDA has started */
    for (int major = version / 1000; major >= 12; major--) {
      if (loads_installed(major)) return RCUDA_OK;
    }
  }
  return rcuda_fail(
      err, RCUDA_UNSUPPORTED,
      "Cannot load CUPTI (%s).\nSet RCUDA_CUPTI to the path of a libcupti.so, 12.0 or "
      "later and no newer than the driver.",
      cause.message);
}
