# The errors of the driver and CUPTI, with their cures.

# C calls this for the kinds "driver" and "busy", with rcuda_describe_error()'s list.
stop_from_cuda <- function(error) {
  if (error$kind == "driver") {
    name <- error$name
    if (name == "CUDA_ERROR_NOT_INITIALIZED") {
      note_refused_fork(the$profiler)
    }
    restart <- name %in% fatal_errors
    cure <- if (restart) fatal_cure else driver_cure(name)
    stop_rcuda("driver", error$message, cure, code = error$code, name = name, restart = restart)
  }
  if (error$kind == "busy" && error$code != 0) {
    stop_cupti_held()
  }
  stop_from_core(error)
}

# The child's task may catch its error, so the parent's profiler is told too: see fork_logs().
note_refused_fork <- function(profiler) {
  if (!is.null(profiler) && profiler$pid != Sys.getpid()) {
    dir.create(profiler$folder, showWarnings = FALSE, mode = "0700")
    reason <- "CUDA refused it, as its parent had initialised CUDA. Fork before that, or use a PSOCK cluster."
    path <- file.path(profiler$folder, paste0(Sys.getpid(), "-0.failed"))
    try(suppressWarnings(cat(reason, file = path)), silent = TRUE)
  }
}

# After any of these the driver fails every call in the process.
fatal_errors <- c(
  "CUDA_ERROR_ILLEGAL_ADDRESS",
  "CUDA_ERROR_LAUNCH_TIMEOUT",
  "CUDA_ERROR_ASSERT",
  "CUDA_ERROR_HARDWARE_STACK_ERROR",
  "CUDA_ERROR_ILLEGAL_INSTRUCTION",
  "CUDA_ERROR_MISALIGNED_ADDRESS",
  "CUDA_ERROR_INVALID_ADDRESS_SPACE",
  "CUDA_ERROR_INVALID_PC",
  "CUDA_ERROR_LAUNCH_FAILED",
  "CUDA_ERROR_TENSOR_MEMORY_LEAK",
  "CUDA_ERROR_ECC_UNCORRECTABLE",
  "CUDA_ERROR_CONTAINED",
  "CUDA_ERROR_EXTERNAL_DEVICE"
)

fatal_cure <- c(
  "A kernel has faulted, and CUDA cannot recover in this process: R must be restarted.",
  "Check the kernel's indexing against the lengths of its arguments."
)

driver_cure <- function(name) {
  cure <- switch(
    name,
    CUDA_ERROR_OUT_OF_MEMORY = "Remove device and pinned arrays that you no longer need, or use less data at a time.",
    CUDA_ERROR_INVALID_VALUE = ,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES = c(
      "Try a smaller `blockDim`, `gridDim` or `sharedMemBytes`.",
      "getDeviceProperties() gives the limits."
    ),
    CUDA_ERROR_INVALID_PTX = "Correct the PTX, or compile it for this GPU's architecture.",
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = "Load the .cu source instead, use an older nvcc, or update the driver.",
    CUDA_ERROR_NO_BINARY_FOR_GPU = ,
    CUDA_ERROR_INVALID_SOURCE = ,
    CUDA_ERROR_INVALID_IMAGE = "Compile the module again for this GPU, or load its .cu source.",
    CUDA_ERROR_NOT_INITIALIZED = return(
      "CUDA does not survive a fork: use it in the parent or in its children, or use a PSOCK cluster."
    ),
    CUPTI_ERROR_NOT_INITIALIZED = return(
      "Restart R if a kernel has faulted. Otherwise CUPTI does not suit this driver: see cudaDoctor()."
    ),
    return("Run cudaDoctor() to check the driver and CUPTI.")
  )
  c(cure, "R need not be restarted.")
}

# Other tools that take CUPTI for themselves, known by the variables that they set for a program.
injected_tool <- function() {
  if (basename(Sys.getenv("CUDA_INJECTION64_PATH")) == "libToolsInjection64.so") {
    "Nsight Systems (nsys)"
  } else if (nzchar(Sys.getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR"))) {
    "Nsight Compute (ncu)"
  }
}

# The driver loads such a tool only as CUDA starts. Before that we could take CUPTI, and the tool
# would then get no records.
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
