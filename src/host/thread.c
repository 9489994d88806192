#include "host/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

rcuda_thread rcuda_this_thread(void) {
  return (rcuda_thread){(uint32_t)pthread_self(), (uint32_t)syscall(SYS_gettid)};
}

int64_t rcuda_read_clock_ns(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return now.tv_sec * RCUDA_SECOND_NS + now.tv_nsec;
}

void rcuda_sleep_ns(int64_t duration_ns) {
  struct timespec duration = {duration_ns / RCUDA_SECOND_NS, duration_ns % RCUDA_SECOND_NS};
  nanosleep(&duration, NULL);
}
