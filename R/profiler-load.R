.onLoad <- function(libname, pkgname) {
  offer_nvtx_tool()
  reg.finalizer(the, function(state) finish_at_exit(), onexit = TRUE)
}

# The shared library stays loaded, as device memory may still await its finalizers there.
.onUnload <- function(libpath) {
  finish_open_profiler()
}
