/* Parses the command-line profiler's logs, ours among them, from chunks of bytes. */
#ifndef RCUDA_LOG_H
#define RCUDA_LOG_H

#include "base/status.h"
#include "log/table.h"

typedef struct {
  bool is_ours;
  bool is_data_frame; /* a profile's operations, as write.csv() saves them */
  bool is_cut;
  uint64_t digest;    /* of its header and times, to name a run that has no name */
  rcuda_table header; /* one text column */
  rcuda_table operations;
  size_t n_operations; /* those outside the window too */
  rcuda_table *tables;
  size_t n_tables, capacity;
} rcuda_run;

/* One kind of fault, and the lines that have it. */
typedef struct {
  size_t count, first_line;
  char detail[384]; /* about the first */
} rcuda_flaw;

typedef struct {
  rcuda_dictionary names; /* of tables and columns */
  rcuda_dictionary words; /* the values of text columns */
  rcuda_run *runs;
  size_t n_runs, capacity;
  rcuda_flaw damaged; /* rows left out, and what was expected */
  rcuda_flaw rounded; /* values that a spreadsheet shortened */
  size_t cut_line;    /* where the first cut run ends, or 0 */
} rcuda_log;

/* The operations that start from `from_us` and before `to_us`. See window.h. */
typedef struct {
  double from_us, to_us;
  size_t margin_rows;
  /* The side tables that are cut by their times, and those cut by the operations' correlations.
   * Spaces separate the names, which must outlive the parser. */
  const char *by_time, *by_correlation;
} rcuda_window;

typedef struct rcuda_parser rcuda_parser;

/* With a NULL window it keeps every row. */
rcuda_status rcuda_parser_new(rcuda_parser **out, const rcuda_window *window, rcuda_error *err);
rcuda_status rcuda_parser_feed(rcuda_parser *parser, rcuda_span bytes, rcuda_error *err);

/* The log belongs to the parser. */
rcuda_status rcuda_parser_finish(rcuda_parser *parser, rcuda_log **log, rcuda_error *err);
void rcuda_parser_free(rcuda_parser *parser); /* NULL is fine */

#endif
