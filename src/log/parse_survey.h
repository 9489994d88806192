/* Settles a run's decimal mark and the types of its unknown columns. 1,234 can be read only once
 * another value has shown the mark, so the first lines are held back and read twice. */
#ifndef RCUDA_PARSE_SURVEY_H
#define RCUDA_PARSE_SURVEY_H

#include "log/parse_state.h"

rcuda_status rcuda_hold_line(rcuda_parser *parser, rcuda_error *err);
rcuda_status rcuda_settle_survey(rcuda_parser *parser, rcuda_error *err);

/* Makes the held line at *offset the current one, and moves on. False after the last. */
bool rcuda_recall_line(rcuda_parser *parser, size_t *offset);

#endif
