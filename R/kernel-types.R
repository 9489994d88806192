# The device's element types: src/r/elements.c converts to and from them.

element_types <- list(
  float = list(size = 4, mode = "double", spellings = "float"),
  double = list(size = 8, mode = "double", spellings = "double"),
  boolean = list(size = 1, mode = "logical", spellings = "bool"),
  int8 = list(size = 1, mode = "integer", spellings = c("char", "signed char", "int8_t")),
  uint8 = list(size = 1, mode = "integer", spellings = c("unsigned char", "uint8_t")),
  int16 = list(size = 2, mode = "integer", spellings = c("short", "int16_t")),
  uint16 = list(size = 2, mode = "integer", spellings = c("unsigned short", "uint16_t")),
  int32 = list(size = 4, mode = "integer", spellings = c("int", "int32_t")),
  uint32 = list(size = 4, mode = "double", spellings = c("unsigned int", "unsigned", "uint32_t")),
  int64 = list(
    size = 8,
    mode = "double",
    spellings = c("long long", "long", "int64_t", "ptrdiff_t")
  ),
  uint64 = list(
    size = 8,
    mode = "double",
    spellings = c("unsigned long long", "unsigned long", "uint64_t", "size_t")
  )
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
    where <- if (length(x) > 1) sprintf(" at position %s", format_count(misfit)) else ""
    stop_rcuda(
      "argument",
      sprintf(
        "%s holds %s%s, which a C %s cannot.",
        what,
        format(x[[misfit]]),
        where,
        c_spelling(type)
      ),
      "Give whole numbers within the type's range, with no NA."
    )
  }
}
