# What cudaOccupancy() asks the driver about a loaded kernel.

# lintr does not see that the generic is in another file.
# nolint start: object_name_linter.
single_shape.CUDAKernel <- function(x, has_registers) {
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
# nolint end
