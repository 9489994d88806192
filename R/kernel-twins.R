# Loads PTX with a twin of each kernel, for the option `blocktimes`: see src/ptx/twin.h.

# list(handle, twins, registers), or NULL if the module must be loaded as it is. `twins` has the
# usable ones, and `registers` their originals' counts, both by the original's symbol.
load_with_twins <- function(ptx, options) {
  if (is.null(ptx) || needs_own_assembler(ptx, options)) {
    return(NULL)
  }
  symbols <- ptx_symbols(ptx)
  limits <- structure(integer(length(symbols)), names = symbols)
  loaded <- try_twins(ptx, limits, options)
  # A limit changes how ptxas works even where it is not reached, so only those that need one get it.
  if (length(loaded$greedy) > 0) {
    limits[loaded$greedy] <- register_allowance(loaded$registers[loaded$greedy])
    loaded <- try_twins(ptx, limits, options) %||% loaded
  }
  loaded
}

# The driver compiles PTX with twins, and ignores these options of ptxas. Under -fmad=false, it could
# still fuse a plain `mul`, which only inline assembly leaves in the PTX.
needs_own_assembler <- function(ptx, options) {
  any(grepl("^(-Xptxas|--ptxas-options|-G$|--device-debug|-Ofc|--Ofast-compile)", options)) ||
    (any(grepl("^--?fmad=false", options)) && grepl("\\bmul(\\.ftz)?\\.f(32|64)", ptx))
}

# A thread gets registers in eights, and up to 32 never limit occupancy or a block's size.
register_allowance <- function(registers) {
  as.integer(pmin(pmax(32, 8 * ceiling(registers / 8)), 255))
}

# `limits` are each twin's most registers, or 0 for no limit. A twin is `greedy` if it uses more
# registers than its original's allowance, and so could change the occupancy.
try_twins <- function(ptx, limits, options) {
  image <- .Call(rcuda_c_ptx_with_twins, ptx, limits)
  prefix <- .Call(rcuda_c_twin_prefix)
  symbols <- names(limits)[paste0(prefix, names(limits)) %in% ptx_symbols(as_text(image))]
  if (length(symbols) == 0) {
    return(NULL)
  }
  tryCatch(rcuda_driver = function(error) NULL, {
    handle <- .Call(rcuda_c_module_load, image, max_registers_in(options))
    find <- function(symbol, prefix) .Call(rcuda_c_module_function, handle, paste0(prefix, symbol))
    registers_of <- function(kernel) .Call(rcuda_c_function_resources, kernel)$registers
    twins <- Map(find, symbols, prefix)
    registers <- vapply(Map(find, symbols, ""), registers_of, 1L)
    greedy <- vapply(twins, registers_of, 1L) > register_allowance(registers)
    list(handle = handle, twins = twins[!greedy], registers = registers, greedy = symbols[greedy])
  })
}

max_registers_in <- function(options) {
  as.integer(sub("\\D+", "", grep("^--?maxrregcount\\W+[0-9]+$", options, value = TRUE)))[1]
}

attach_twins <- function(kernels, twinned) {
  for (kernel in kernels) {
    twin <- twinned$twins[[kernel$symbol]]
    registers <- if (is.null(twin)) NA else twinned$registers[[kernel$symbol]]
    .Call(rcuda_c_function_set_twin, kernel$handle, twin, registers)
  }
}
