#include "r/elements.h"

#include "r/entries.h"
#include "r/vectors.h"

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

/* A vector's storage. Complex numbers are their two parts in turn. */
typedef struct {
  bool is_integer;
  void *values;
  R_xlen_t count;
} numbers;

static numbers numbers_of(SEXP x) {
  if (TYPEOF(x) == CPLXSXP) return (numbers){false, COMPLEX(x), 2 * XLENGTH(x)};
  if (TYPEOF(x) == REALSXP) return (numbers){false, REAL(x), XLENGTH(x)};
  return (numbers){true, INTEGER(x), XLENGTH(x)};
}

static inline double number_at(numbers x, R_xlen_t i) {
  if (!x.is_integer) return ((const double *)x.values)[i];
  int value = ((const int *)x.values)[i];
  return value == NA_INTEGER ? NA_REAL : value;
}

static inline void set_number(numbers x, R_xlen_t i, double value) {
  if (x.is_integer) {
    ((int *)x.values)[i] = (int)value;
  } else {
    ((double *)x.values)[i] = value;
  }
}

/* A loop for each type, as a call for each element would take longer than the copy to the GPU. */
#define DEFINE_ACCESS(name, c_type, least, past)                                                   \
  static void store_##name(void *array, numbers x) {                                               \
    for (R_xlen_t i = 0; i < x.count; i++)                                                         \
      ((c_type *)array)[i] = (c_type)number_at(x, i);                                              \
  }                                                                                                \
  static void load_##name(const void *array, numbers x) {                                          \
    for (R_xlen_t i = 0; i < x.count; i++)                                                         \
      set_number(x, i, (double)((const c_type *)array)[i]);                                        \
  }
ELEMENT_TYPES(DEFINE_ACCESS)

typedef struct {
  const char *name;
  R_xlen_t size;
  double least, past;
  void (*store)(void *array, numbers x);
  void (*load)(const void *array, numbers x);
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

static inline bool holds(const element_type *type, double value) {
  return type->past == 0 || (value >= type->least && value < type->past && value == trunc(value));
}

/* The position, from 1, of the first value that the type cannot hold, or 0. */
SEXP rcuda_c_first_misfit(SEXP x_sexp, SEXP type_sexp) {
  const element_type *type = as_element_type(type_sexp);
  if (type->past == 0 || TYPEOF(x_sexp) == RAWSXP) return Rf_ScalarReal(0);
  numbers x = numbers_of(x_sexp);
  for (R_xlen_t i = 0; i < x.count; i++) {
    if (!holds(type, number_at(x, i))) return Rf_ScalarReal((double)i + 1);
  }
  return Rf_ScalarReal(0);
}

bool rcuda_encode_number(double value, SEXP type_sexp, void *element) {
  const element_type *type = as_element_type(type_sexp);
  if (!holds(type, value)) return false;
  type->store(element, (numbers){false, &value, 1});
  return true;
}

void rcuda_encode(SEXP x, SEXP type_sexp, void *array) {
  if (TYPEOF(x) != RAWSXP) {
    as_element_type(type_sexp)->store(array, numbers_of(x));
  } else if (XLENGTH(x) > 0) {
    memcpy(array, RAW(x), (size_t)XLENGTH(x));
  }
}

SEXP rcuda_c_encode(SEXP x, SEXP type_sexp) {
  R_xlen_t size_bytes = numbers_of(x).count * as_element_type(type_sexp)->size;
  SEXP bytes = PROTECT(Rf_allocVector(RAWSXP, size_bytes));
  rcuda_encode(x, type_sexp, RAW(bytes));
  UNPROTECT(1);
  return bytes;
}

SEXP rcuda_decode(rcuda_span array, SEXP type_sexp, SEXP mode_sexp) {
  SEXPTYPE mode = Rf_str2type(CHAR(STRING_ELT(mode_sexp, 0)));
  if (mode == RAWSXP) {
    SEXP bytes = Rf_allocVector(RAWSXP, (R_xlen_t)array.size);
    if (array.size > 0) memcpy(RAW(bytes), array.text, array.size);
    return bytes;
  }
  const element_type *type = as_element_type(type_sexp);
  size_t count = array.size / (size_t)type->size;
  SEXP x_sexp = PROTECT(rcuda_new_long_vector(mode, mode == CPLXSXP ? count / 2 : count));
  numbers x = numbers_of(x_sexp);
  type->load(array.text, x);
  if (mode == LGLSXP) {
    for (R_xlen_t i = 0; i < x.count; i++)
      set_number(x, i, number_at(x, i) != 0);
  }
  UNPROTECT(1);
  return x_sexp;
}

SEXP rcuda_c_decode(SEXP bytes_sexp, SEXP type_sexp, SEXP mode_sexp) {
  return rcuda_decode(rcuda_raw_span(bytes_sexp), type_sexp, mode_sexp);
}
