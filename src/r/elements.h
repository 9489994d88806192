/* Converts R's vectors to and from arrays of the device's element types, wherever those are. */
#ifndef RCUDA_ELEMENTS_H
#define RCUDA_ELEMENTS_H

#include "r/glue.h"

/* The position, from 1, of the first value that the type cannot hold, or 0. */
R_xlen_t rcuda_first_misfit(SEXP x, SEXP type_sexp);

/* `array` has room for x, in which rcuda_first_misfit() has found nothing. */
void rcuda_encode(SEXP x, SEXP type_sexp, void *array);

/* `mode_sexp` is "raw" for the bytes as they are. Otherwise it is "logical", "integer", "double" or
 * "complex", and must hold the type's values. */
SEXP rcuda_decode(rcuda_span array, SEXP type_sexp, SEXP mode_sexp);

#endif
