/* Cuts a JSON document, fed in chunks, into the elements of its outermost arrays, so that a real
 * parser can take them one at a time. It follows only strings and brackets. */
#ifndef RCUDA_JSON_ELEMENTS_H
#define RCUDA_JSON_ELEMENTS_H

#include "base/span.h"
#include "base/status.h"

enum { RCUDA_MAX_JSON_DEPTH = 100, RCUDA_MAX_JSON_VALUE_BYTES = 64 << 20 };

typedef struct {
  char *text;
  size_t size, capacity;
} rcuda_json_text;

/* Zeroed, it stands before the document's opening bracket. */
typedef struct {
  rcuda_json_text element; /* whole once `has_element` is set */
  rcuda_json_text outline; /* the document, with its outermost arrays empty */
  bool has_element, has_ended;
  size_t line, element_line; /* from 0 */

  int depth;
  int array_depth; /* of the open outermost array, or 0 */
  bool in_string, after_backslash;
  bool is_skipping, at_line_start; /* after a broken element */
} rcuda_json_scanner;

/* Moves *bytes on to the end of the next element, of the document, or of the chunk. */
rcuda_status rcuda_json_scan(rcuda_json_scanner *scanner, rcuda_span *bytes, rcuda_error *err);
void rcuda_json_clear(rcuda_json_scanner *scanner);

#endif
