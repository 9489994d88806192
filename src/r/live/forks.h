/* Profiles the children that package parallel forks while a profiler runs. A child opens a session
 * of its own once it has initialised CUDA, so one that never does has no thread and no log. */
#ifndef RCUDA_FORKS_H
#define RCUDA_FORKS_H

#include "capture/session.h"

/* In the parent. `session` has just been opened with `options`. */
void rcuda_forks_prepare(rcuda_session *session, const rcuda_session_options *options);
void rcuda_forks_note_mode(rcuda_mode mode);
void rcuda_forks_note_release(void); /* of CUPTI */

/* In a child. False if it had no session. */
bool rcuda_forks_finish(rcuda_outcome *outcome);

/* Before any process opens a session for itself. */
rcuda_status rcuda_forks_leave_parent(rcuda_error *err);

#endif
