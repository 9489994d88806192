/* How fast a GPU runs at present, and what holds it back. RCUDA changes none of its settings. */
#ifndef RCUDA_CLOCKS_H
#define RCUDA_CLOCKS_H

#include <stdbool.h>

typedef struct {
  unsigned long long reasons; /* NVML's bit mask of nvmlClocksThrottleReason... */
  unsigned sm_mhz;
} rcuda_clock_state;

/* `uuid` is spelt as nvidia-smi does. False where NVML is missing, or refuses. */
bool rcuda_read_clocks(const char *uuid, rcuda_clock_state *state);

#endif
