/* Prints which of ten launches are hidden. Launches 3 and 4 are noted only after a stop. */
#include "capture/hidden.h"

#include <stdio.h>

static void note_while(bool hides, uint32_t first, uint32_t second) {
  rcuda_hide_launches(hides);
  rcuda_hidden_note_work(first);
  rcuda_hidden_note_work(second);
}

int main(void) {
  rcuda_hidden_forget();
  note_while(true, 2, 1);
  note_while(false, 5, 5);
  note_while(true, 3, 6);
  note_while(true, 7, 4);
  note_while(false, 9, 8);
  note_while(true, 10, 10);
  for (uint32_t correlation = 1; correlation <= 10; correlation++) {
    if (rcuda_is_hidden(correlation)) printf("%u\n", correlation);
  }
  return 0;
}
