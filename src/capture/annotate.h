/* Notes where in the program each CUDA call comes from: R's stack, the open ranges, and the library
 * function. The config chooses which. */
#ifndef RCUDA_ANNOTATE_H
#define RCUDA_ANNOTATE_H

#include "cuda/cupti_api.h"
#include "log/columns.h"

/* Returns false if R's stack is wanted and cannot be sampled. */
bool rcuda_annotate_start(rcuda_selection selection);
void rcuda_annotate_stop(void);

/* These run inside the call, on its thread. `work` names what it launches, or is NULL. */
void rcuda_annotate_call(const CUpti_CallbackData *call, bool is_main_thread, const char *work);
void rcuda_annotate_failed_allocation(const CUpti_CallbackData *call);

#endif
