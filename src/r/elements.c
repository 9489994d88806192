/* Converts R's vectors to and from arrays of the device's element types. */
#include "r/entries.h"

#include <math.h>
#include <string.h>

/* Name, C type, and for a whole type its least value and the first value past its greatest. */
#define ELEMENT_TYPES(X)                                                                           \
  X(float, float, 0, 0)                                                                            \
  X(double, double, 0, 0)                                                                          \
  X(boolean, uint8_t, 0, 2)                                                                        \
  X(int8, int8_t, -0x1p7, 0x1p7)                                                                   \
  X(uint8, uint8_t, 0, 0x1p8)                                                                      \
  X(int16, int16_t, -0x1p15, 0x1p15)                                                               \
  X(uint16, uint16_t, 0, 0x1p16)                                                                   \
  X(int32, int32_t, -0x1p31, 0x1p31)                                                               \
  X(uint32, uint32_t, 0, 0x1p32)                                                                   \
  X(int64, int64_t, -0x1p63, 0x1p63)                                                               \
  X(uint64, uint64_t, 0, 0x1p64)

#define DEFINE_ACCESS(name, c_type, least, past)                                                   \
  static void store_##name(void *array, R_xlen_t i, double value) {                                \
    ((c_type *)array)[i] = (c_type)value;                                                          \
  }                                                                                                \
  static double load_##name(const void *array, R_xlen_t i) {                                       \
    return (double)((const c_type *)array)[i];                                                     \
  }
ELEMENT_TYPES(DEFINE_ACCESS)

typedef struct {
  const char *name;
  R_xlen_t size;
  double least, past;
  void (*store)(void *array, R_xlen_t i, double value);
  double (*load)(const void *array, R_xlen_t i);
} element_type;

#define DESCRIBE(name, c_type, least, past)                                                        \
  {#name, sizeof(c_type), least, past, store_##name, load_##name},
static const element_type element_types[] = {ELEMENT_TYPES(DESCRIBE)};

static const element_type *as_element_type(SEXP type_sexp) {
  const char *name = CHAR(STRING_ELT(type_sexp, 0));
  for (size_t i = 0; i < RCUDA_COUNT(element_types); i++) {
    if (strcmp(name, element_types[i].name) == 0) return &element_types[i];
  }
  Rf_error("'%s' is not an element type", name);
}

static bool fits(const element_type *type, double value) {
  if (type->past == 0) return true;
  return value >= type->least && value < type->past && value == trunc(value);
}

/* A complex vector is its real and imaginary parts in turn. */
static double *doubles_of(SEXP x) {
  if (TYPEOF(x) == CPLXSXP) return (double *)COMPLEX(x);
  return TYPEOF(x) == REALSXP ? REAL(x) : NULL;
}

/* A raw vector, or else the position of the first value that the type cannot hold. */
SEXP rcuda_c_encode(SEXP x, SEXP type_sexp) {
  const element_type *type = as_element_type(type_sexp);
  R_xlen_t count = XLENGTH(x) * (TYPEOF(x) == CPLXSXP ? 2 : 1);
  SEXP bytes = PROTECT(Rf_allocVector(RAWSXP, count * type->size));
  const double *doubles = doubles_of(x);
  const int *integers = doubles ? NULL : INTEGER(x);
  for (R_xlen_t i = 0; i < count; i++) {
    double value = doubles ? doubles[i] : integers[i];
    if (integers && integers[i] == NA_INTEGER) value = NA_REAL;
    if (!fits(type, value)) {
      UNPROTECT(1);
      return Rf_ScalarReal((double)i + 1);
    }
    type->store(RAW(bytes), i, value);
  }
  UNPROTECT(1);
  return bytes;
}

/* `mode_sexp` is "logical", "integer", "double" or "complex", and must hold the type's values. */
SEXP rcuda_c_decode(SEXP bytes_sexp, SEXP type_sexp, SEXP mode_sexp) {
  const element_type *type = as_element_type(type_sexp);
  SEXPTYPE mode = Rf_str2type(CHAR(STRING_ELT(mode_sexp, 0)));
  R_xlen_t count = XLENGTH(bytes_sexp) / type->size;
  SEXP x = Rf_allocVector(mode, mode == CPLXSXP ? count / 2 : count);
  double *doubles = doubles_of(x);
  int *integers = doubles ? NULL : INTEGER(x);
  const void *array = RAW(bytes_sexp);
  for (R_xlen_t i = 0; i < count; i++) {
    double value = type->load(array, i);
    if (doubles) {
      doubles[i] = value;
    } else {
      integers[i] = mode == LGLSXP ? value != 0 : (int)value;
    }
  }
  return x;
}
