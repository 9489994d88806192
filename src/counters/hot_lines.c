#include "counters/hot_lines.h"

#include "base/array.h"
#include "counters/line_tables.h"
#include "counters/sources.h"
#include "privacy/mask.h"
#include "ptx/twin.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const rcuda_column columns[] = {{"method", RCUDA_TEXT},  {"file", RCUDA_TEXT},
                                       {"line", RCUDA_INTEGER}, {"code", RCUDA_TEXT},
                                       {"reason", RCUDA_TEXT},  {"samples", RCUDA_DOUBLE}};
static const rcuda_schema table = {"pcsamples", columns, RCUDA_COUNT(columns)};

static void count(rcuda_hot_lines *hot, rcuda_hot_line where, uint32_t n_samples) {
  char key[64];
  snprintf(key, sizeof key, "%" PRId32 " %" PRId32 " %" PRIu32 " %" PRId32, where.function,
           where.file, where.line, where.reason);
  size_t n_known = hot->keys.n_words;
  if (where.function < 0 || where.reason < 0 ||
      !rcuda_reserve(&hot->lines, &hot->lines_capacity, n_known + 1, sizeof where)) {
    return;
  }
  int32_t at = rcuda_dictionary_add(&hot->keys, rcuda_span_of(key));
  if (at < 0) return;
  if ((size_t)at == n_known) hot->lines[at] = where;
  hot->lines[at].n_samples += n_samples;
}

void rcuda_hot_lines_add(rcuda_hot_lines *hot, const CUpti_PCSamplingPCData *sample,
                         char *const *reasons, size_t n_reasons) {
  if (!sample->functionName) return;
  const char *function = rcuda_without_twin_prefix(sample->functionName);
  rcuda_hot_line where = {.function = rcuda_dictionary_add(&hot->names, rcuda_span_of(function)),
                          .file = -1};
  char path[PATH_MAX];
  where.line = rcuda_line_of(sample, path, sizeof path);
  if (where.line > 0) where.file = rcuda_dictionary_add(&hot->names, rcuda_span_of(path));
  for (size_t i = 0; i < sample->stallReasonCount; i++) {
    CUpti_PCSamplingStallReason stall = sample->stallReason[i];
    uint32_t index = stall.pcSamplingStallReasonIndex;
    if (index >= n_reasons || !reasons[index]) continue;
    where.reason = rcuda_dictionary_add(&hot->names, rcuda_span_of(reasons[index]));
    count(hot, where, stall.samples);
  }
}

void rcuda_hot_lines_declare(rcuda_writer *writer) {
  rcuda_writer_declare(writer, &table);
}

/* From "k.cu<2>", as R/kernel-compile.R names a file's second version, to "k.cu". */
static const char *without_version(const char *file, char *out, size_t capacity) {
  const char *version = file ? strrchr(file, '<') : NULL;
  if (!version || version == file || !rcuda_is_digit(version[1])) return file;
  snprintf(out, capacity, "%.*s", (int)(version - file), file);
  return out;
}

void rcuda_hot_lines_write(rcuda_hot_lines *hot, rcuda_writer *writer) {
  for (size_t i = 0; i < hot->keys.n_words; i++) {
    rcuda_hot_line *line = &hot->lines[i];
    if (line->n_samples == 0) continue;
    const char *file = line->file >= 0 ? hot->names.words[line->file] : NULL;
    char *source = file ? rcuda_source_line(file, line->line) : NULL;
    char *code = rcuda_without_secrets(source, RCUDA_C_CODE);
    free(source);
    char path[PATH_MAX];
    rcuda_cell cells[] = {rcuda_text_cell(hot->names.words[line->function]),
                          rcuda_text_cell(without_version(file, path, sizeof path)),
                          rcuda_cell_if(file, line->line),
                          rcuda_text_cell(code),
                          rcuda_text_cell(hot->names.words[line->reason]),
                          rcuda_number_cell((double)line->n_samples)};
    rcuda_writer_row(writer, &table, cells);
    free(code);
    line->n_samples = 0;
  }
}

void rcuda_hot_lines_clear(rcuda_hot_lines *hot) {
  rcuda_dictionary_clear(&hot->names);
  rcuda_dictionary_clear(&hot->keys);
  free(hot->lines);
  *hot = (rcuda_hot_lines){0};
}
