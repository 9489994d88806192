# Other tools that take CUPTI for themselves, known by the library that they have the driver load.

injected_tools <- c(
  libToolsInjection64.so = "Nsight Systems (nsys)",
  "libcuda-injection.so" = "Nsight Compute (ncu)",
  "libsanitizer-collection.so" = "Compute Sanitizer"
)

injected_tool <- function() {
  unname(injected_tools[basename(Sys.getenv("CUDA_INJECTION64_PATH"))])
}

# The driver loads such a tool only as CUDA starts. Until then CUPTI would serve us, at its cost.
check_no_other_tool <- function() {
  if (!is.na(injected_tool())) stop_cupti_held()
}

stop_cupti_held <- function() {
  library <- Sys.getenv("CUDA_INJECTION64_PATH")
  holder <- if (!is.na(injected_tool())) {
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
