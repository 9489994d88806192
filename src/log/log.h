/* Parses the command-line profiler's logs, ours among them, from chunks of bytes. */
#ifndef RCUDA_LOG_H
#define RCUDA_LOG_H

#include "base/status.h"
#include "log/dictionary.h"
#include "log/table.h"

typedef struct {
  bool is_ours;
  bool is_cut;
  uint64_t digest;    /* of its header and times, to name a run that has no name */
  rcuda_table header; /* one text column */
  rcuda_table operations;
  rcuda_table *tables;
  size_t n_tables, capacity;
} rcuda_run;

typedef struct {
  rcuda_dictionary dictionary;
  rcuda_run *runs;
  size_t n_runs, capacity;
  size_t n_damaged, first_damaged_line;
  char first_damage[256]; /* what was expected there */
  size_t cut_line;        /* where the first cut run ends, or 0 */
} rcuda_log;

typedef struct rcuda_parser rcuda_parser;

rcuda_status rcuda_parser_new(rcuda_parser **out, rcuda_error *err);
rcuda_status rcuda_parser_feed(rcuda_parser *parser, rcuda_span bytes, rcuda_error *err);

/* The log belongs to the parser. */
rcuda_status rcuda_parser_finish(rcuda_parser *parser, rcuda_log **log, rcuda_error *err);
void rcuda_parser_free(rcuda_parser *parser); /* NULL is fine */

#endif
