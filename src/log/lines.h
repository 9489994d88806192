/* Cuts chunks of bytes into lines, ended by LF, CRLF or CR, and drops a terminal's colour codes.
 * Where the chunks end makes no difference. */
#ifndef RCUDA_LINES_H
#define RCUDA_LINES_H

#include "base/status.h"
#include "log/schema.h"

/* A file with a longer line is no log. NULs do not count, as a crash can leave any number. */
enum { RCUDA_MAX_SKIPPED_LINE_BYTES = 16 << 20 };

typedef struct {
  rcuda_span text;  /* without its line end; valid until the next line or chunk */
  size_t number;    /* from 1 */
  bool is_unended;  /* the input stops inside it */
  bool is_too_long; /* over RCUDA_MAX_LINE_BYTES, and then `text` is empty */
  bool has_nul;
} rcuda_line;

/* Zeroed, it stands before the first line. It owns no memory, but is too large for the stack. */
typedef struct {
  rcuda_span rest;
  const char *next_lf, *next_cr, *next_nul; /* in `rest`, or its end */
  size_t n_lines;
  bool has_ended, after_cr, is_past_limit;

  /* The line that is being gathered from several chunks. */
  size_t partial_size, partial_nuls;
  char partial[RCUDA_MAX_LINE_BYTES];
} rcuda_lines;

/* An empty span means the end. The bytes must last until rcuda_next_line() returns false.
 * That may pass over empty lines. */
void rcuda_lines_feed(rcuda_lines *lines, rcuda_span bytes);
bool rcuda_next_line(rcuda_lines *lines, rcuda_line *line);

/* Fails once a line has passed RCUDA_MAX_SKIPPED_LINE_BYTES. Call it after each chunk's lines. */
rcuda_status rcuda_lines_check(const rcuda_lines *lines, rcuda_error *err);

#endif
