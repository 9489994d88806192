#include "capture/annotate.h"

#include "host/libcall.h"
#include "host/notes.h"
#include "host/sampler.h"
#include "ranges/ranges.h"

#include <stdatomic.h>

static _Atomic rcuda_selection wanted;

static void post_range(rcuda_span path, int depth, int name_offset) {
  rcuda_note note = {
      .kind = RCUDA_NOTE_RANGE,
      .time_ns = rcuda_now_ns(),
      .range = {strndup(path.text, path.size), rcuda_this_thread(), depth, name_offset}};
  if (note.range.path && !rcuda_note_post(&note)) free(note.range.path);
} /* NOLINT(clang-analyzer-unix.Malloc): a posted note owns its path */

bool rcuda_annotate_start(rcuda_selection selection) {
  rcuda_notes_rewind();
  wanted = selection;
  if (selection & RCUDA_SELECT_RANGES) rcuda_ranges_listen(post_range);
  return !(selection & RCUDA_SELECT_STACKS) || rcuda_sampler_start();
}

void rcuda_annotate_stop(void) {
  wanted = 0;
  rcuda_ranges_listen(NULL);
  rcuda_sampler_stop();
}

static void post_libcall(const CUpti_CallbackData *call, bool is_main_thread, const char *work) {

  int64_t start_ns = 0;
  const char *name = rcuda_libcall(work, &start_ns);
  if (start_ns != 0 && is_main_thread) rcuda_sample_own_cost(start_ns, rcuda_now_ns() - start_ns);
  if (name) {
    rcuda_note_post(&(rcuda_note){
        .kind = RCUDA_NOTE_LIBCALL, .correlation = call->correlationId, .libcall = name});
  }
}

void rcuda_annotate_call(const CUpti_CallbackData *call, bool is_main_thread, const char *work) {
  rcuda_selection selection = wanted;
  if (selection == 0) return;
  if (is_main_thread) {
    rcuda_sample_call();
  } else {
    rcuda_sample_for_other_thread();
  }
  if (!work) return;
  rcuda_ranges_announce();
  if (selection & RCUDA_SELECT_LIBCALLS) post_libcall(call, is_main_thread, work);
}

void rcuda_annotate_failed_allocation(const CUpti_CallbackData *call) {
  if (!(wanted & RCUDA_SELECT_MEMORY)) return;
  /* Every call that watch.c counts as an allocation starts with these two parameters. */
  const struct {
    void *result;
    size_t size_bytes;
  } *parameters = call->functionParams;
  uint32_t device = UINT32_MAX;
  rcuda_cupti.device_of(call->context, &device);
  rcuda_note_post(&(rcuda_note){.kind = RCUDA_NOTE_FAILED_ALLOCATION,
                                .correlation = call->correlationId,
                                .time_ns = rcuda_now_ns(),
                                .allocation = {parameters->size_bytes, device, call->contextUid}});
}
