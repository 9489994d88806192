/* The library that CUDA_INJECTION64_PATH names: the profiler, inside any program. */
#include "inject/inject.h"
#include "cuda/driver_api.h"

static void take_outcome(const rcuda_outcome *outcome) {
  rcuda_tell_problems(outcome);
  if (outcome->has_finished) rcuda_log_file_restore();
}

static rcuda_status open_profiler(rcuda_error *err) {
  static const rcuda_injection injection = {rcuda_log_file_open, rcuda_program_observe_call,
                                            take_outcome};
  rcuda_session_options options = {.progress_after_s = 2, .injection = &injection};
  RCUDA_TRY(rcuda_settings_read(&options, err));
  RCUDA_TRY(rcuda_driver_load(err));
  RCUDA_TRY(rcuda_cupti_search(err));
  rcuda_session *session;
  RCUDA_TRY(rcuda_session_open(&session, &options, err));
  rcuda_program_follow(session);
  return RCUDA_OK;
}

/* The driver calls this inside cuInit. It always succeeds, so that the program runs. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
  static atomic_flag was_called = ATOMIC_FLAG_INIT;
  if (!rcuda_profile_flag("") || atomic_flag_test_and_set(&was_called)) return 1;
  rcuda_messages_open();
  rcuda_error err;
  rcuda_status status = open_profiler(&err);
  if (status != RCUDA_OK) rcuda_tell_failure(status, &err);
  return 1;
}
