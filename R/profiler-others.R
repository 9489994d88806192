# Other tools that take CUPTI for themselves, known by the variables that they set for a program.
injected_tool <- function() {
  if (basename(Sys.getenv("CUDA_INJECTION64_PATH")) == "libToolsInjection64.so") {
    "Nsight Systems (nsys)"
  } else if (nzchar(Sys.getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR"))) {
    "Nsight Compute (ncu)"
  }
}

# The driver loads such a tool only as CUDA starts. Until then CUPTI would serve us, at its cost.
check_no_other_tool <- function() {
  if (!is.null(injected_tool())) stop_cupti_held()
}

stop_cupti_held <- function() {
  library <- Sys.getenv("CUDA_INJECTION64_PATH")
  holder <- if (!is.null(injected_tool())) {
    injected_tool()
  } else if (nzchar(library)) {
    sprintf("The tool that CUDA_INJECTION64_PATH names, %s,", quoted(library))
  } else {
    "Another tool, such as Nsight or cuda-gdb,"
  }
  stop_rcuda(
    "busy",
    paste(holder, "holds CUPTI."),
    "Run R without it. Under Nsight, mark a region with cudaStartProfiler() and cudaStopProfiler() alone."
  )
}
