#include "capture/evidence.h"

#include "cuda/library.h"

#include <sys/resource.h>
#include <sys/wait.h>

bool rcuda_opencl_is_loaded(void) {
  return rcuda_library_loaded("libOpenCL") != NULL;
}

long rcuda_ended_children_mark(void) {
  struct rusage usage;
  return getrusage(RUSAGE_CHILDREN, &usage) == 0 ? usage.ru_minflt : 0;
}

bool rcuda_has_children(void) {
  /* WNOWAIT leaves an ended child for its owner to collect. */
  siginfo_t child;
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}
