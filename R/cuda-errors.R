# Called from C, with rcuda_describe_error()'s list.
stop_from_core <- function(error) {
  if (error$kind == "driver") {
    if (error$name == "CUDA_ERROR_NOT_INITIALIZED") {
      note_refused_fork()
    }
    restart <- error$name %in% fatal_errors
    cure <- if (restart) fatal_cure else driver_cure(error$name)
    stop_rcuda(
      "driver",
      error$message,
      cure,
      code = error$code,
      name = error$name,
      restart = restart
    )
  }
  if (error$kind == "busy" && error$code != 0) {
    stop_cupti_held()
  }
  stop_rcuda(error$kind, error$message, line = error$line)
}

# After any of these the driver fails every call in the process.
fatal_errors <- paste0(
  "CUDA_ERROR_",
  c(
    "ILLEGAL_ADDRESS",
    "LAUNCH_TIMEOUT",
    "ASSERT",
    "HARDWARE_STACK_ERROR",
    "ILLEGAL_INSTRUCTION",
    "MISALIGNED_ADDRESS",
    "INVALID_ADDRESS_SPACE",
    "INVALID_PC",
    "LAUNCH_FAILED",
    "TENSOR_MEMORY_LEAK",
    "ECC_UNCORRECTABLE",
    "CONTAINED",
    "EXTERNAL_DEVICE"
  )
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
