// Records what CUPTI says of a fixed workload, for the stand-in to play back where there is no GPU.
// tools/record-fixtures runs it.
#include "../standin/recording.h"
#include "workloads.cu"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cupti.h>

static FILE *recording;

static const char *string_of(CUpti_Activity *record) {
  const char *name = "";
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    name = reinterpret_cast<CUpti_ActivityKernel9 *>(record)->name;
  } else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME ||
             record->kind == CUPTI_ACTIVITY_KIND_DRIVER) {
    bool is_runtime = record->kind == CUPTI_ACTIVITY_KIND_RUNTIME;
    cuptiGetCallbackName(is_runtime ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API,
                         reinterpret_cast<CUpti_ActivityAPI *>(record)->cbid, &name);
  }
  return name;
}

static void lend(uint8_t **buffer, size_t *size, size_t *max_records) {
  *size = 1 << 20;
  *buffer = static_cast<uint8_t *>(malloc(*size));
  *max_records = 0;
}

static void save(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t size) {
  CUpti_Activity *next = nullptr;
  bool has_next = cuptiActivityGetNextRecord(buffer, size, &next) == CUPTI_SUCCESS;
  while (has_next) {
    CUpti_Activity *record = next;
    has_next = cuptiActivityGetNextRecord(buffer, size, &next) == CUPTI_SUCCESS;
    uint8_t *end = has_next ? reinterpret_cast<uint8_t *>(next) : buffer + size;
    const char *string = string_of(record);
    recorded_head head = {static_cast<uint32_t>(end - reinterpret_cast<uint8_t *>(record)),
                          static_cast<uint32_t>(strlen(string) + 1)};
    fwrite(&head, sizeof head, 1, recording);
    fwrite(record, head.record_bytes, 1, recording);
    fwrite(string, head.string_bytes, 1, recording);
  }
  free(buffer);
}

static void work() {
  int one = 1, threads = 256, shared_bytes = 40000, unused;
  double milliseconds = 5;
  copy_every_way();
  launch_shaped(&one, &threads, &shared_bytes, &unused);
  synchronize(&unused);
  launch_spins(&milliseconds, &one);
  synchronize(&unused);
  launch_graph(&one);
  synchronize(&unused);
}

int main(int argc, char **argv) {
  recording = argc == 2 ? fopen(argv[1], "wb") : nullptr;
  if (!recording) return 1;
  int status;
  begin_graph();
  end_graph(&status);
  work();

  cuptiActivityRegisterCallbacks(lend, save);
  for (CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                                  CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2}) {
    cuptiActivityEnable(kind);
  }
  work();
  cuptiActivityFlushAll(0);
  return fclose(recording) != 0 || status != cudaSuccess;
}
