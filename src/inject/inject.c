/* The library that CUDA_INJECTION64_PATH names: the profiler, inside any program. */
#include "base/variables.h"
#include "capture/progress.h"
#include "cuda/driver_api.h"
#include "inject/cupti_search.h"
#include "inject/log_file.h"
#include "inject/program.h"
#include "inject/report.h"
#include "inject/settings.h"

#include <stdatomic.h>

enum { QUIET_REPLAY_S = 2 };

static void take_report(const rcuda_session_report *report) {
  rcuda_report_problems(report);
  if (report->has_finished) rcuda_log_file_restore();
}

static rcuda_status open_profiler(rcuda_error *err) {
  static const rcuda_injection injection = {rcuda_log_file_open, rcuda_program_observe_call,
                                            take_report};
  rcuda_session_options options = {.show_progress = rcuda_progress_show, .injection = &injection};
  RCUDA_TRY(rcuda_settings_read(&options, err));
  RCUDA_TRY(rcuda_driver_load(err));
  RCUDA_TRY(rcuda_cupti_search(err));
  rcuda_progress_reset(QUIET_REPLAY_S);
  rcuda_session *session;
  RCUDA_TRY(rcuda_session_open(&session, &options, err));
  rcuda_program_follow(session);
  return RCUDA_OK;
}

/* The driver calls this inside cuInit. It always succeeds, so that the program runs. */
__attribute__((visibility("default"))) int InitializeInjection(void) {
  static atomic_flag was_called = ATOMIC_FLAG_INIT;
  if (!rcuda_profile_flag("") || atomic_flag_test_and_set(&was_called)) return 1;
  rcuda_report_open();
  rcuda_error err;
  rcuda_status status = open_profiler(&err);
  if (status != RCUDA_OK) rcuda_report_failure(status, &err);
  return 1;
}
