/* A library that emits ranges through NVIDIA's own NVTX headers. */
#include <nvtx3/nvToolsExt.h>

void push_three_ways(void) {
  nvtxRangePushA("plain");
  nvtxRangePushW(L"wide");
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                 .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                 .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  event.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxDomainRangePushEx(domain, &event);
}

void pop(void) {
  nvtxRangePop();
}
