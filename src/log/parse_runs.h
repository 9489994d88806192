/* Builds the log: begins and ends its runs, and stores their rows. */
#ifndef RCUDA_PARSE_RUNS_H
#define RCUDA_PARSE_RUNS_H

#include "log/parse_state.h"

rcuda_status rcuda_begin_run(rcuda_parser *parser, rcuda_error *err);
rcuda_status rcuda_store_row(rcuda_parser *parser, rcuda_table *table, rcuda_error *err);
rcuda_status rcuda_end_run(rcuda_parser *parser, rcuda_error *err);

#endif
