/* A device's properties, under the names that getDeviceProperties() and table `devices` use. */
#ifndef RCUDA_DEVICE_H
#define RCUDA_DEVICE_H

#include "base/status.h"
#include "log/writer.h"
#include "occupancy/occupancy.h"

enum { RCUDA_N_DEVICE_COLUMNS = 21 };

typedef struct {
  char name[256];
  char uuid[48];
  char compute_capability[24];
  rcuda_sm_limits sm;
  rcuda_cell cells[RCUDA_N_DEVICE_COLUMNS]; /* point into this struct: do not copy it */
} rcuda_device;

extern const rcuda_column rcuda_device_columns[RCUDA_N_DEVICE_COLUMNS];

/* CUDA must be initialised. No context is needed or made. */
rcuda_status rcuda_device_describe(int ordinal, rcuda_device *device, rcuda_error *err);

#endif
