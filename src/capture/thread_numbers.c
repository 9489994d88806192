#include "capture/thread_numbers.h"

int rcuda_thread_number(rcuda_thread_numbers *numbers, rcuda_thread thread) {
  for (int i = 0; i < numbers->count; i++) {
    if (numbers->threads[i].pthread == thread.pthread ||
        numbers->threads[i].system == thread.system)
      return i;
  }
  if (numbers->count == RCUDA_NUMBERED_THREADS) return -1;
  numbers->threads[numbers->count] = thread;
  return numbers->count++;
}
