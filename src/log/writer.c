#include "log/writer.h"

#include "base/array.h"
#include "log/escape.h"
#include "log/number.h"
#include "log/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FLUSH_BYTES = 1 << 16 };

/* Not stdio: a forked child that exits would write a FILE's buffered rows a second time. */
struct rcuda_writer {
  rcuda_output output;
  uint64_t n_operations;
  char *path;
  rcuda_format format;
  char *bytes;
  size_t size, capacity, line_start;
  rcuda_status status;
  rcuda_error error;
};

static rcuda_status fail_to_write(const char *path, rcuda_error *err) {
  return rcuda_fail(err, RCUDA_IO,
                    "Cannot write '%s': %s.\nChoose a file in a writable folder with free space.",
                    path, strerror(errno));
}

rcuda_status rcuda_writer_open_by(rcuda_writer **out, const char *path, rcuda_format format,
                                  rcuda_file_opener *open_file, rcuda_error *err) {
  rcuda_writer *writer = calloc(1, sizeof *writer);
  if (!writer) return rcuda_fail_memory(err);
  writer->format = format;
  writer->path = strdup(path);
  writer->output.descriptor =
      open_file ? open_file(path) : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (!writer->path || writer->output.descriptor < 0) {
    rcuda_status status = fail_to_write(path, err);
    rcuda_writer_free(writer);
    return status;
  }
  *out = writer;
  return RCUDA_OK;
}

void rcuda_writer_free(rcuda_writer *writer) {
  if (!writer) return;
  if (writer->output.descriptor >= 0) close(writer->output.descriptor);
  free(writer->path);
  free(writer->bytes);
  free(writer);
}

static void write_out(rcuda_writer *writer) {
  rcuda_span lines = {writer->bytes, writer->size};
  if (writer->status == RCUDA_OK &&
      !rcuda_output_write(&writer->output, lines, writer->n_operations)) {
    writer->status = fail_to_write(writer->path, &writer->error);
  }
  writer->size = writer->line_start = 0;
}

rcuda_status rcuda_writer_flush(rcuda_writer *writer, rcuda_error *err) {
  write_out(writer);
  if (writer->status == RCUDA_IO) rcuda_output_note_loss(&writer->output, writer->n_operations);
  if (writer->status != RCUDA_OK) *err = writer->error;
  return writer->status;
}

void rcuda_writer_count_losses(rcuda_writer *writer) {
  rcuda_output_count_losses(&writer->output);
}

static bool make_room(rcuda_writer *writer, size_t size) {
  if (writer->status != RCUDA_OK) return false;
  if (rcuda_reserve(&writer->bytes, &writer->capacity, writer->size + size, 1)) return true;
  writer->status = rcuda_fail_memory(&writer->error);
  return false;
}

static void put(rcuda_writer *writer, const char *literal) {
  size_t size = strlen(literal);
  if (size == 0 || !make_room(writer, size)) return;
  memcpy(writer->bytes + writer->size, literal, size);
  writer->size += size;
}

static void put_text(rcuda_writer *writer, rcuda_span text) {
  if (!make_room(writer, RCUDA_ESCAPED_BYTES(text.size))) return;
  writer->size += rcuda_escape(writer->bytes + writer->size, text);
}

static void put_cell(rcuda_writer *writer, rcuda_type type, rcuda_cell cell) {
  if (!cell.known || !make_room(writer, RCUDA_NUMBER_BYTES)) return;
  char *end = writer->bytes + writer->size;
  if (type == RCUDA_TEXT) {
    put_text(writer, rcuda_span_of(cell.text));
  } else if (type == RCUDA_HEX) {
    writer->size += rcuda_format_hex(end, (uint64_t)(int64_t)cell.number);
  } else {
    writer->size += rcuda_format_double(end, cell.number);
  }
}

static void end_line(rcuda_writer *writer) {
  if (writer->status == RCUDA_OK && writer->size - writer->line_start > RCUDA_MAX_LINE_BYTES) {
    writer->status = rcuda_fail(&writer->error, RCUDA_LIMIT,
                                "A row is longer than the %d bytes that a log's line may hold.\n"
                                "Shorten its text.",
                                RCUDA_MAX_LINE_BYTES);
  }
  put(writer, "\n");
  writer->line_start = writer->size;
  if (writer->size >= FLUSH_BYTES) write_out(writer);
}

void rcuda_writer_header(rcuda_writer *writer, const char *key, const char *format, ...) {
  char value[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(value, sizeof value, format, arguments);
  va_end(arguments);

  put(writer, "# ");
  put(writer, key);
  put(writer, " ");
  put_text(writer, rcuda_span_of(value));
  end_line(writer);
}

void rcuda_writer_begin_run(rcuda_writer *writer) {
  rcuda_writer_header(writer, "CUDA_PROFILE_LOG_VERSION", "2.0");
  rcuda_writer_header(writer, "RCUDA_LOG_VERSION", "%d", RCUDA_LOG_VERSION);
  if (writer->format == RCUDA_CSV) rcuda_writer_header(writer, "CUDA_PROFILE_CSV", "1");
}

static void put_column_line(rcuda_writer *writer, const rcuda_schema *schema, bool typed) {
  for (size_t i = 0; i < schema->n_columns; i++) {
    if (schema->name || i > 0) put(writer, ",");
    put_text(writer, rcuda_span_of(schema->columns[i].name));
    if (!typed) continue;
    put(writer, ":");
    put(writer, rcuda_type_names[schema->columns[i].type]);
  }
  end_line(writer);
}

void rcuda_writer_declare(rcuda_writer *writer, const rcuda_schema *schema) {
  if (writer->status == RCUDA_OK && schema->n_columns > RCUDA_MAX_COLUMNS) {
    writer->status = rcuda_fail(&writer->error, RCUDA_LIMIT,
                                "A log holds at most %d columns.\nDrop some.", RCUDA_MAX_COLUMNS);
  }
  put(writer, schema->name ? "# RCUDA_TABLE " : "# RCUDA_COLUMNS ");
  if (schema->name) put_text(writer, rcuda_span_of(schema->name));
  put_column_line(writer, schema, true);
  if (!schema->name) put_column_line(writer, schema, false);
}

/* How many columns from `first` share one pair, as in gridsize=[ 64, 32, 1 ]. */
static size_t pair_width(const rcuda_schema *schema, const rcuda_cell *cells, size_t first) {
  const char *name = schema->columns[first].name;
  if (strcmp(name, "gridsizeX") != 0 && strcmp(name, "threadblocksizeX") != 0) return 1;
  size_t stem = strlen(name) - 1;
  size_t width = 1;
  for (; width < 3 && first + width < schema->n_columns && cells[first + width].known; width++) {
    const char *next = schema->columns[first + width].name;
    if (strncmp(next, name, stem) != 0 || strcmp(next + stem, width == 1 ? "Y" : "Z") != 0) break;
  }
  return width;
}

static void put_pairs(rcuda_writer *writer, const rcuda_schema *schema, const rcuda_cell *cells) {
  for (size_t i = 0, width = 1; i < schema->n_columns; i += width) {
    width = cells[i].known ? pair_width(schema, cells, i) : 1;
    if (!cells[i].known) continue;
    rcuda_span key = rcuda_span_of(schema->columns[i].name);
    if (width > 1) key.size--;
    put_text(writer, key);
    for (size_t j = i; j < i + width; j++) {
      put(writer, j == i ? "=[ " : ", ");
      put_cell(writer, schema->columns[j].type, cells[j]);
    }
    put(writer, " ] ");
  }
}

void rcuda_writer_row(rcuda_writer *writer, const rcuda_schema *schema, const rcuda_cell *cells) {
  if (schema->name) {
    put(writer, RCUDA_SIDE_ROW_MARK);
    put_text(writer, rcuda_span_of(schema->name));
  } else {
    writer->n_operations++;
  }
  if (schema->name || writer->format == RCUDA_CSV) {
    for (size_t i = 0; i < schema->n_columns; i++) {
      if (schema->name || i > 0) put(writer, ",");
      put_cell(writer, schema->columns[i].type, cells[i]);
    }
  } else {
    put_pairs(writer, schema, cells);
  }
  end_line(writer);
}
