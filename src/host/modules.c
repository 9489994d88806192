#include "host/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>

typedef struct {
  uintptr_t first;
  size_t size;
  const char *path;
} module_search;

static int match_module(struct dl_phdr_info *module, size_t size, void *data) {
  (void)size;
  module_search *search = data;
  for (int i = 0; i < module->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    uintptr_t offset = search->first - module->dlpi_addr - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && (segment->p_flags & PF_R) && offset < segment->p_memsz &&
        search->size <= segment->p_memsz - offset) {
      search->path = module->dlpi_name;
    }
  }
  return search->path != NULL;
}

static const char *module_holding(uintptr_t first, size_t size) {
  module_search search = {first, size, NULL};
  dl_iterate_phdr(match_module, &search);
  return search.path;
}

static const void *as_pointer(uintptr_t address) {
  return (const void *)address; /* NOLINT(performance-no-int-to-ptr): it came from the stack */
}

const char *rcuda_module_at(uintptr_t address) {
  const char *path = module_holding(address, 1);
  const char *slash = path ? strrchr(path, '/') : NULL;
  return slash ? slash + 1 : path;
}

const char *rcuda_function_at(uintptr_t address) {
  Dl_info found;
  return dladdr(as_pointer(address), &found) ? found.dli_sname : NULL;
}

#ifdef __x86_64__
/* Bytes may look like an instruction and not be one, so no address is trusted. */
static bool read_mapped(uintptr_t address, void *bytes, size_t size) {
  return module_holding(address, size) && memcpy(bytes, as_pointer(address), size);
}

static uintptr_t relative_to(uintptr_t next_instruction, const uint8_t *displacement) {
  int32_t distance;
  memcpy(&distance, displacement, sizeof distance);
  return next_instruction + (uintptr_t)(intptr_t)distance;
}

static uintptr_t stored_at(uintptr_t slot) {
  uintptr_t target;
  return read_mapped(slot, &target, sizeof target) ? target : 0;
}

/* A PLT entry is "jmp *slot(%rip)", perhaps after endbr64 and a bnd prefix. */
static uintptr_t plt_target(uintptr_t entry) {
  uint8_t code[11];
  if (!read_mapped(entry, code, sizeof code)) return 0;
  size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
  if (code[at] == 0xf2) at++;
  if (code[at] != 0xff || code[at + 1] != 0x25) return 0;
  return stored_at(relative_to(entry + at + 6, code + at + 2));
}

uintptr_t rcuda_call_target(uintptr_t return_address) {
  uint8_t code[6];
  if (!read_mapped(return_address - sizeof code, code, sizeof code)) return 0;
  uintptr_t operand = relative_to(return_address, code + 2);
  if (code[0] == 0xff && code[1] == 0x15) return stored_at(operand); /* call *slot(%rip) */
  return code[1] == 0xe8 ? plt_target(operand) : 0;                  /* call entry */
}
#else
uintptr_t rcuda_call_target(uintptr_t return_address) {
  (void)return_address;
  return 0;
}
#endif
