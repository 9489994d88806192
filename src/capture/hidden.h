/* Keeps work out of the log that CUPTI traces although capture is off. */
#ifndef RCUDA_HIDDEN_H
#define RCUDA_HIDDEN_H

#include <stdbool.h>
#include <stdint.h>

void rcuda_hidden_forget(void);       /* as a profiler opens */
void rcuda_hide_launches(bool hides); /* those from now on */

/* On the launching thread. Copies count too, as a pause hides all since the last work noted. */
void rcuda_hidden_note_work(uint32_t correlation);
bool rcuda_is_hidden(uint32_t correlation);

#endif
