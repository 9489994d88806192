/* Writes a log. One thread at a time may use a writer.
 *
 * The first failure stops all writing and is kept for rcuda_writer_flush(), so that callers need
 * not check each row, and a log never has a hole in its middle. */
#ifndef RCUDA_WRITER_H
#define RCUDA_WRITER_H

#include "base/status.h"
#include "log/schema.h"

/* A zeroed cell is "not known". */
typedef struct {
  bool known;
  union {
    double number;
    const char *text;
  };
} rcuda_cell;

static inline rcuda_cell rcuda_number_cell(double number) {
  return (rcuda_cell){.known = true, .number = number};
}

static inline rcuda_cell rcuda_cell_if(bool is_known, double number) {
  return (rcuda_cell){.known = is_known, .number = number};
}

static inline rcuda_cell rcuda_text_cell(const char *text) {
  return (rcuda_cell){.known = text != NULL, .text = text};
}

typedef struct rcuda_writer rcuda_writer;

/* Returns a descriptor, or -1 with errno set. With no opener, an existing file is replaced. */
typedef int rcuda_file_opener(const char *path);
rcuda_status rcuda_writer_open_by(rcuda_writer **out, const char *path, rcuda_format format,
                                  rcuda_file_opener *open_file, rcuda_error *err);

void rcuda_writer_begin_run(rcuda_writer *writer);
void rcuda_writer_header(rcuda_writer *writer, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void rcuda_writer_declare(rcuda_writer *writer, const rcuda_schema *schema);
void rcuda_writer_row(rcuda_writer *writer, const rcuda_schema *schema, const rcuda_cell *cells);
rcuda_status rcuda_writer_flush(rcuda_writer *writer, rcuda_error *err);
void rcuda_writer_count_losses(rcuda_writer *writer); /* as rcuda_output_count_losses() */
void rcuda_writer_free(rcuda_writer *writer);         /* does not flush; NULL is fine */

#endif
