/* Reads PTX. The driver, not this, judges whether it is valid. */
#ifndef RCUDA_PTX_SYNTAX_H
#define RCUDA_PTX_SYNTAX_H

#include "base/span.h"

typedef struct {
  rcuda_span name;
  rcuda_span parameters; /* those not yet taken */
  rcuda_span directives; /* such as .maxntid */
  rcuda_span body;
} rcuda_ptx_kernel;

typedef struct {
  rcuda_span type; /* "u64", "f32", ...; "b8" for a structure */
  size_t size_bytes;
  bool is_pointer; /* false also where the PTX does not show it */
} rcuda_ptx_parameter;

/* A label has only its `label`. */
typedef struct {
  rcuda_span label;
  rcuda_span text;      /* from the predicate to the semicolon */
  rcuda_span predicate; /* empty when there is none */
  bool is_negated;
  rcuda_span unguarded; /* the text after the predicate */
  rcuda_span operation; /* "bra" for bra.uni */
  rcuda_span operand;   /* the first token of the first */
} rcuda_ptx_instruction;

/* Takes the next word, string or punctuation mark, past comments. Empty at the end of the text. */
rcuda_span rcuda_ptx_token(rcuda_span *rest);

/* Each takes the next one from its first argument, and returns false after the last. */
bool rcuda_ptx_next_kernel(rcuda_span *ptx, rcuda_ptx_kernel *kernel);
bool rcuda_ptx_next_parameter(rcuda_ptx_kernel *kernel, rcuda_ptx_parameter *parameter);
bool rcuda_ptx_next_instruction(rcuda_span *body, rcuda_ptx_instruction *instruction);

static inline bool rcuda_ptx_is_same(rcuda_span a, rcuda_span b) {
  return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

#endif
