/* Parses each input whole and in small chunks, which must agree, and then through a window. */
#include "log/log.h"

#include <stdlib.h>

static uint64_t hash_table(uint64_t hash, const rcuda_table *table, const rcuda_dictionary *words) {
  for (size_t i = 0; i < table->n_columns; i++) {
    const rcuda_vector *column = &table->columns[i];
    hash = rcuda_hash(hash, column->name, strlen(column->name));
    hash = rcuda_hash(hash, column->values, table->n_rows * rcuda_type_size(column->type));
    for (size_t row = 0; column->type == RCUDA_TEXT && row < table->n_rows; row++) {
      int32_t code = ((const int32_t *)column->values)[row];
      if (code == RCUDA_MISSING_CODE) continue;
      if (code < 0 || (size_t)code >= words->n_words) abort();
      hash = rcuda_hash(hash, words->words[code], strlen(words->words[code]));
    }
  }
  return hash;
}

static uint64_t hash_log(const rcuda_log *log) {
  uint64_t hash = log->damaged.count ^ log->damaged.first_line << 20 ^ log->cut_line << 40;
  for (size_t i = 0; i < log->n_runs; i++) {
    const rcuda_run *run = &log->runs[i];
    hash = hash_table(hash ^ run->digest, &run->header, &log->words);
    hash = hash_table(hash, &run->operations, &log->words);
    for (size_t j = 0; j < run->n_tables; j++)
      hash = hash_table(hash, &run->tables[j], &log->words);
  }
  return hash;
}

/* Each chunk is a block of its own, so that a read past it, or after its turn, is caught. */
static rcuda_status feed(rcuda_parser *parser, rcuda_span bytes, size_t chunk_size,
                         rcuda_error *err) {
  for (; bytes.size > 0; bytes = rcuda_span_from(bytes, chunk_size)) {
    size_t size = bytes.size < chunk_size ? bytes.size : chunk_size;
    char *chunk = malloc(size);
    if (!chunk) abort();
    memcpy(chunk, bytes.text, size);
    rcuda_status status = rcuda_parser_feed(parser, (rcuda_span){chunk, size}, err);
    free(chunk);
    if (status != RCUDA_OK) return status;
  }
  return RCUDA_OK;
}

static uint64_t parse(rcuda_span bytes, size_t chunk_size, const rcuda_window *window) {
  rcuda_parser *parser;
  rcuda_error err;
  rcuda_log *log;
  if (rcuda_parser_new(&parser, window, &err) != RCUDA_OK) abort();
  bool is_read = feed(parser, bytes, chunk_size, &err) == RCUDA_OK &&
                 rcuda_parser_finish(parser, &log, &err) == RCUDA_OK;
  uint64_t hash = is_read ? hash_log(log) : rcuda_hash(err.line, err.message, strlen(err.message));
  rcuda_parser_free(parser);
  return hash;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rcuda_span bytes = {(const char *)data, size};
  /* The choices come from a hash, so that any log is a seed as it is. */
  uint64_t choice = rcuda_hash(RCUDA_HASH_SEED, data, size) >> 16;
  if (parse(bytes, size, NULL) != parse(bytes, 1 + choice % 61, NULL)) abort();
  double from_us = (double)(1U << (choice >> 8) % 20) - 1;
  parse(bytes, size,
        &(rcuda_window){from_us, 2 * from_us + 50, (choice >> 16) % 4,
                        "api rangemarks samples states", "api libcalls"});
  return 0;
}
