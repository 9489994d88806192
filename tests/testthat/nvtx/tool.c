/* A tool that receives ranges through NVIDIA's own NVTX headers, as Nsight does. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <string.h>

static char seen[256];

static int push(const char *name) {
  return snprintf(seen + strlen(seen), sizeof seen - strlen(seen), "(%s", name);
}

static int pop(void) {
  return snprintf(seen + strlen(seen), sizeof seen - strlen(seen), ")");
}

void ranges_seen(char **text) {
  *text = seen;
}

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable slots;
  unsigned count;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &count)) return 0;
  *slots[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *slots[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
