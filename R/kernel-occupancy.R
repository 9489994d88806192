# What cudaOccupancy() asks the driver about a loaded kernel.

single_shape.CUDAKernel <- function(x, has_registers) {
  # nolint: object_name_linter.
  context_of(x$module, "The kernel")
  resources <- .Call(rcuda_c_function_resources, x$handle)
  device <- getDeviceProperties(resources$device)
  shape <- list(
    name = x$name,
    blockDim = NA_real_,
    registers = resources$registers,
    sharedMemBytes = as.double(resources$shared_bytes),
    computeCapability = device$computeCapability
  )
  structure(
    new_table(shape),
    limits = limits_with(device),
    most_threads = structure(resources$most_threads, names = x$name)
  )
}
