#include "host/blocked.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* The fields of /proc/self/task/ID/syscall. */
enum { NUMBER, FIRST_ARGUMENT, PROGRAM_COUNTER = 8, N_FIELDS };

static atomic_ulong call_to_resume[N_FIELDS];

int rcuda_blocked_open(uint32_t thread_id) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/task/%u/syscall", thread_id);
  return open(path, O_RDONLY | O_CLOEXEC);
}

/* What SA_RESTART restarts. A socket's read and a futex's wait are not, if they have a timeout. */
static bool kernel_restarts(const unsigned long *fields) {
  struct stat file;
  switch (fields[NUMBER]) {
  case SYS_wait4:
  case SYS_waitid:
    return true;
  case SYS_futex:
    return fields[FIRST_ARGUMENT + 3] == 0;
  case SYS_read:
  case SYS_readv:
    return fstat((int)fields[FIRST_ARGUMENT], &file) == 0 && !S_ISSOCK(file.st_mode);
  default:
    return false;
  }
}

#ifdef __x86_64__
/* The kernel writes the time that is left back into the first three's arguments, so repeating one
 * is exact. Sys.sleep, sockets and parallel all wait in select. A poll starts its timeout again,
 * which adds the millisecond or two that it had run: too little to matter to a long one. */
static bool we_restart(const unsigned long *fields) {
  enum { LONG_POLL_MS = 100 };
  return fields[NUMBER] == SYS_select || fields[NUMBER] == SYS_pselect6 ||
         fields[NUMBER] == SYS_ppoll ||
         (fields[NUMBER] == SYS_poll && (unsigned)fields[FIRST_ARGUMENT + 2] >= LONG_POLL_MS);
}

static bool is_the_call_seen(const greg_t *registers) {
  static const int arguments[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
  for (int i = 0; i < 6; i++) {
    if (registers[arguments[i]] != (greg_t)call_to_resume[FIRST_ARGUMENT + i]) return false;
  }
  return registers[REG_RIP] == (greg_t)call_to_resume[PROGRAM_COUNTER];
}

/* The thread may have moved on to another call as the signal was sent. That one has only just
 * begun, so it can be repeated too, if "mov $number, %eax; syscall" shows which it is. */
static greg_t number_in_code(const greg_t *registers) {
  const uint8_t *next = (const uint8_t *)registers[REG_RIP]; /* NOLINT(performance-no-int-to-ptr) */
  bool is_shown = next[-7] == 0xb8 && memcmp(next - 4, "\0\0\x0f\x05", 4) == 0;
  greg_t number = next[-6] | next[-5] << 8;
  return is_shown && number != SYS_close ? number : -1;
}

/* As the kernel does it: put the call's number back, and step back over the syscall instruction. */
void rcuda_blocked_resume(void *signal_context) {
  greg_t *registers = ((ucontext_t *)signal_context)->uc_mcontext.gregs;
  if (registers[REG_RAX] != -EINTR) return;
  greg_t number =
      is_the_call_seen(registers) ? (greg_t)call_to_resume[NUMBER] : number_in_code(registers);
  if (number < 0) return;
  registers[REG_RAX] = number;
  registers[REG_RIP] -= 2;
}
#else
static bool we_restart(const unsigned long *fields) {
  (void)fields;
  return false;
}

void rcuda_blocked_resume(void *signal_context) {
  (void)signal_context;
}
#endif

bool rcuda_blocked_harmlessly(int descriptor) {
  char text[256];
  ssize_t size = pread(descriptor, text, sizeof text - 1, 0);
  if (size <= 0 || text[0] < '0' || text[0] > '9') return false; /* "running", or not in a call */
  text[size] = '\0';
  unsigned long fields[N_FIELDS];
  char *rest = text;
  for (int i = 0; i < N_FIELDS; i++)
    fields[i] = strtoul(rest, &rest, 0);

  bool is_ours_to_restart = we_restart(fields);
  for (int i = 0; i < N_FIELDS; i++)
    call_to_resume[i] = is_ours_to_restart ? fields[i] : 0;
  return is_ours_to_restart || kernel_restarts(fields);
}
