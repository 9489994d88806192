/* What the dynamic loader knows of an address. */
#ifndef RCUDA_MODULES_H
#define RCUDA_MODULES_H

#include <stdint.h>

/* The file name, without folders, of the module mapped there, or NULL. */
const char *rcuda_module_at(uintptr_t address);

/* The exported function that holds the address, or NULL. Slow in a large library. */
const char *rcuda_function_at(uintptr_t address);

/* The function in another module that the instruction before a return address called, or 0. It
 * names a callee that has left the stack by a tail jump. x86-64 only. */
uintptr_t rcuda_call_target(uintptr_t return_address);

#endif
