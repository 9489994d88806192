/* How the tests steer and question the stand-in, through .C(). */
#include "standin.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  char name[64];
  int calls, failure, failures_left;
} function_state;

static function_state functions[128];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static function_state *state_of(const char *name) {
  function_state *state = functions;
  while (state->name[0] && strcmp(state->name, name) != 0)
    state++;
  snprintf(state->name, sizeof state->name, "%s", name);
  return state;
}

int standin_enter(const char *function) {
  pthread_mutex_lock(&lock);
  function_state *state = state_of(function);
  state->calls++;
  int failure = state->failures_left > 0 ? state->failure : 0;
  if (failure != 0) state->failures_left--;
  pthread_mutex_unlock(&lock);
  return failure;
}

void standin_fail(char **function, const int *failure, const int *times) {
  pthread_mutex_lock(&lock);
  function_state *state = state_of(*function);
  state->failure = *failure;
  state->failures_left = *times;
  pthread_mutex_unlock(&lock);
}

void standin_calls(char **function, int *calls) {
  pthread_mutex_lock(&lock);
  *calls = state_of(*function)->calls;
  pthread_mutex_unlock(&lock);
}

double standin_setting(const char *name, double otherwise) {
  const char *value = getenv(name);
  return value ? strtod(value, NULL) : otherwise;
}
