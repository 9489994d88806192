# The device's element types: src/r/elements.c converts to and from them.

# `mode` is the R type that holds it, and `...` are its spellings in C, the usual one first.
element_type <- function(size, mode, ...) {
  list(size = size, mode = mode, spellings = c(...))
}

element_types <- list(
  float = element_type(4, "double", "float"),
  double = element_type(8, "double", "double"),
  boolean = element_type(1, "logical", "bool"),
  int8 = element_type(1, "integer", "char", "signed char", "int8_t"),
  uint8 = element_type(1, "integer", "unsigned char", "uint8_t"),
  int16 = element_type(2, "integer", "short", "int16_t"),
  uint16 = element_type(2, "integer", "unsigned short", "uint16_t"),
  int32 = element_type(4, "integer", "int", "int32_t"),
  uint32 = element_type(4, "double", "unsigned int", "unsigned", "uint32_t"),
  int64 = element_type(8, "double", "long long", "long", "int64_t", "ptrdiff_t"),
  uint64 = element_type(8, "double", "unsigned long long", "unsigned long", "uint64_t", "size_t")
)

# The element type that C spells so, or NA.
element_type_of <- function(spelling) {
  spelling <- sub("^(cuda::)?std::", "", spelling)
  spelling <- sub("(long|short) int$", "\\1", sub("^signed (int|long|short)", "\\1", spelling))
  found <- Position(function(type) spelling %in% type$spellings, element_types)
  names(element_types)[found]
}

as_element_type <- function(type) {
  element <- if (is_string(type)) element_type_of(type)
  if (!is_string(element)) {
    stop_argument("type", "a C type such as 'float', 'double' or 'int'", type)
  }
  element
}

c_spelling <- function(type) {
  element_types[[type]]$spellings[1]
}

is_device_vector <- function(x) {
  (is.numeric(x) && !inherits(x, "integer64")) || is.logical(x) || is.complex(x) || is.raw(x)
}

# The type that a vector goes as where nothing declares one. `as_double` is NA if nobody chose.
default_type <- function(x, as_double) {
  if (is.raw(x)) {
    return("uint8")
  }
  if (is.integer(x) || is.logical(x)) {
    return("int32")
  }
  if (is.na(as_double) && is.null(the$told_of_floats)) {
    the$told_of_floats <- TRUE
    message(
      "Doubles went to the GPU as floats, since nothing declares their type. ",
      "To choose, set options(CUDA.useDouble), `.numericAsDouble` or `type`. This is said once."
    )
  }
  if (isTRUE(as_double)) "double" else "float"
}

# NA where it is not set.
double_option <- function() {
  choice <- getOption("CUDA.useDouble", NA)
  if (!identical(choice, NA)) {
    check_flag(choice, "options(CUDA.useDouble)")
  }
  choice
}

# `what` names the value in the error. Raw vectors are bytes already.
as_bytes <- function(x, type, what) {
  if (is.raw(x)) {
    return(x)
  }
  check_fits(x, type, what)
  .Call(rcuda_c_encode, x, type)
}

check_fits <- function(x, type, what) {
  misfit <- .Call(rcuda_c_first_misfit, x, type)
  if (misfit > 0) {
    where <- if (length(x) > 1) paste(" at position", format_count(misfit))
    value <- paste0(format(x[[misfit]]), where)
    cause <- sprintf("%s holds %s, which a C %s cannot.", what, value, c_spelling(type))
    stop_rcuda("argument", cause, "Give whole numbers within the type's range, with no NA.")
  }
}
