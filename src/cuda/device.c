#include "cuda/device.h"

#include "cuda/driver_api.h"

#include <stdio.h>

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name
#define ATTRIBUTES(X)                                                                              \
  X(multiProcessorCount, INTEGER, MULTIPROCESSOR_COUNT)                                            \
  X(warpSize, INTEGER, WARP_SIZE)                                                                  \
  X(maxThreadsPerBlock, INTEGER, MAX_THREADS_PER_BLOCK)                                            \
  X(maxThreadsPerMultiProcessor, INTEGER, MAX_THREADS_PER_MULTIPROCESSOR)                          \
  X(maxBlocksPerMultiProcessor, INTEGER, MAX_BLOCKS_PER_MULTIPROCESSOR)                            \
  X(regsPerBlock, INTEGER, MAX_REGISTERS_PER_BLOCK)                                                \
  X(regsPerMultiprocessor, INTEGER, MAX_REGISTERS_PER_MULTIPROCESSOR)                              \
  X(sharedMemPerBlock, DOUBLE, MAX_SHARED_MEMORY_PER_BLOCK)                                        \
  X(sharedMemPerBlockOptin, DOUBLE, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)                             \
  X(sharedMemPerMultiprocessor, DOUBLE, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)                      \
  X(reservedSharedMemPerBlock, DOUBLE, RESERVED_SHARED_MEMORY_PER_BLOCK)                           \
  X(totalConstMem, DOUBLE, TOTAL_CONSTANT_MEMORY)                                                  \
  X(l2CacheSize, DOUBLE, L2_CACHE_SIZE)                                                            \
  X(clockRate, INTEGER, CLOCK_RATE)                                                                \
  X(memoryClockRate, INTEGER, MEMORY_CLOCK_RATE)                                                   \
  X(memoryBusWidth, INTEGER, GLOBAL_MEMORY_BUS_WIDTH)
#define COLUMN(column, type, attribute) {#column, RCUDA_##type},
#define CODE(column, type, attribute) ATTRIBUTE(attribute),

static const CUdevice_attribute attributes[] = {ATTRIBUTES(CODE)};
const rcuda_column rcuda_device_columns[RCUDA_N_DEVICE_COLUMNS] = {
    {"device", RCUDA_INTEGER},
    {"name", RCUDA_TEXT},
    {"uuid", RCUDA_TEXT},
    {"computeCapability", RCUDA_TEXT},
    {"totalGlobalMem", RCUDA_DOUBLE},
    ATTRIBUTES(COLUMN)};
_Static_assert(5 + RCUDA_COUNT(attributes) == RCUDA_N_DEVICE_COLUMNS, "each column is counted");

static rcuda_status check(CUresult result, rcuda_error *err) {
  return rcuda_driver_check(result, "describe the device", err);
}

static rcuda_status read_limits(CUdevice handle, rcuda_sm_limits *sm, rcuda_error *err) {
#define READ(field, name)                                                                          \
  RCUDA_TRY(check(rcuda_driver.device_attribute(&sm->field, ATTRIBUTE(name), handle), err))
  READ(major, COMPUTE_CAPABILITY_MAJOR);
  READ(minor, COMPUTE_CAPABILITY_MINOR);
  READ(max_threads, MAX_THREADS_PER_MULTIPROCESSOR);
  READ(max_blocks, MAX_BLOCKS_PER_MULTIPROCESSOR);
  READ(registers, MAX_REGISTERS_PER_MULTIPROCESSOR);
  READ(shared_bytes, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  READ(reserved_shared_bytes, RESERVED_SHARED_MEMORY_PER_BLOCK);
  READ(block_registers, MAX_REGISTERS_PER_BLOCK);
  READ(block_shared_bytes, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return RCUDA_OK;
}

/* As nvidia-smi spells it. */
static void format_uuid(const CUuuid *uuid, char *out, size_t capacity) {
  size_t size = (size_t)snprintf(out, capacity, "GPU");
  for (size_t i = 0; i < sizeof uuid->bytes; i++) {
    const char *dash = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "";
    size += (size_t)snprintf(out + size, capacity - size, "%s%02x", dash, (uint8_t)uuid->bytes[i]);
  }
}

rcuda_status rcuda_device_describe(int ordinal, rcuda_device *device, rcuda_error *err) {
  CUdevice handle;
  CUuuid uuid;
  size_t memory_bytes;
  RCUDA_TRY(check(rcuda_driver.device_get(&handle, ordinal), err));
  RCUDA_TRY(check(rcuda_driver.device_name(device->name, sizeof device->name, handle), err));
  RCUDA_TRY(check(rcuda_driver.device_uuid(&uuid, handle), err));
  RCUDA_TRY(check(rcuda_driver.device_memory(&memory_bytes, handle), err));
  RCUDA_TRY(read_limits(handle, &device->sm, err));
  format_uuid(&uuid, device->uuid, sizeof device->uuid);
  snprintf(device->compute_capability, sizeof device->compute_capability, "%d.%d", device->sm.major,
           device->sm.minor);

  rcuda_cell *cell = device->cells;
  *cell++ = rcuda_number_cell(ordinal);
  *cell++ = rcuda_text_cell(device->name);
  *cell++ = rcuda_text_cell(device->uuid);
  *cell++ = rcuda_text_cell(device->compute_capability);
  *cell++ = rcuda_number_cell((double)memory_bytes);
  for (size_t i = 0; i < RCUDA_COUNT(attributes); i++) {
    int value = 0;
    CUresult result = rcuda_driver.device_attribute(&value, attributes[i], handle);
    *cell++ = rcuda_cell_if(result == CUDA_SUCCESS, value);
  }
  return RCUDA_OK;
}
