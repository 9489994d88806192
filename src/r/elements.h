/* Converts R's vectors to and from arrays of the device's element types, wherever those are. */
#ifndef RCUDA_ELEMENTS_H
#define RCUDA_ELEMENTS_H

#include "r/glue.h"

/* False if the type cannot hold the value. */
bool rcuda_encode_number(double value, SEXP type_sexp, void *element);

/* `array` has room for x, in which rcuda_c_first_misfit() has found nothing. */
void rcuda_encode(SEXP x, SEXP type_sexp, void *array);

/* `mode_sexp` is "raw" for the bytes as they are. Otherwise it is "logical", "integer", "double" or
 * "complex", and must hold the type's values. */
SEXP rcuda_decode(rcuda_span array, SEXP type_sexp, SEXP mode_sexp);

#endif
