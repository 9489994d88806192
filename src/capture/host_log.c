#include "capture/host_log.h"

#include "host/notes.h"
#include "host/stacks.h"
#include "privacy/mask.h"

RCUDA_SIDE_TABLE(stacks, {"stack", RCUDA_INTEGER}, {"parent", RCUDA_INTEGER}, {"name", RCUDA_TEXT},
                 {"package", RCUDA_TEXT}, {"file", RCUDA_TEXT}, {"line", RCUDA_INTEGER},
                 {"code", RCUDA_TEXT});
RCUDA_SIDE_TABLE(samples, {"start", RCUDA_DOUBLE}, {"cost", RCUDA_DOUBLE}, {"trigger", RCUDA_TEXT},
                 {"stack", RCUDA_INTEGER});
RCUDA_SIDE_TABLE(states, {"start", RCUDA_DOUBLE}, {"state", RCUDA_TEXT});
RCUDA_SIDE_TABLE(rangemarks, {"start", RCUDA_DOUBLE}, {"thread", RCUDA_INTEGER},
                 {"depth", RCUDA_INTEGER}, {"range", RCUDA_TEXT}, {"opens", RCUDA_TEXT});
RCUDA_SIDE_TABLE(libcalls, {"correlation", RCUDA_DOUBLE}, {"libcall", RCUDA_TEXT});

void rcuda_host_log_discard(void) {
  for (rcuda_note note; rcuda_note_take(&note);) {
    if (note.kind == RCUDA_NOTE_RANGE) free(note.range.path);
  }
  rcuda_notes_take_dropped();
}

void rcuda_host_log_open(rcuda_host_log *host, rcuda_run_log *log, rcuda_selection selection) {
  *host = (rcuda_host_log){log, 0};
  rcuda_host_log_discard();
  rcuda_writer *writer = rcuda_run_log_writer(log);
  if (selection & RCUDA_SELECT_STACKS) {
    rcuda_writer_declare(writer, &stacks_table);
    rcuda_writer_declare(writer, &samples_table);
    rcuda_writer_declare(writer, &states_table);
  }
  if (selection & RCUDA_SELECT_RANGES) rcuda_writer_declare(writer, &rangemarks_table);
  if (selection & RCUDA_SELECT_LIBCALLS) rcuda_writer_declare(writer, &libcalls_table);
}

static void write_stacks_up_to(rcuda_host_log *host, int32_t last) {
  while (host->n_stacks < last) {
    const rcuda_frame *frame = rcuda_stack_frame(++host->n_stacks);
    char *file = rcuda_without_secrets(frame->file, RCUDA_PROSE);
    char *code = rcuda_without_secrets(frame->code, RCUDA_R_CODE);
    rcuda_cell cells[] = {rcuda_number_cell(host->n_stacks),
                          rcuda_cell_if(frame->parent > 0, frame->parent),
                          rcuda_text_cell(frame->name),
                          rcuda_text_cell(frame->package),
                          rcuda_text_cell(file),
                          rcuda_cell_if(frame->line > 0, frame->line),
                          rcuda_text_cell(code)};
    rcuda_writer_row(rcuda_run_log_writer(host->log), &stacks_table, cells);
    free(file);
    free(code);
  }
}

static void write_range(rcuda_writer *writer, const rcuda_note *note, rcuda_cell start,
                        int thread) {
  const char *given = note->range.path;
  int offset = note->range.name_offset;
  char *path = rcuda_without_secrets(given, RCUDA_LABEL);
  char *name = offset < 0
                   ? NULL
                   : rcuda_without_secrets(given + strnlen(given, (size_t)offset), RCUDA_LABEL);
  rcuda_cell cells[] = {
      start, rcuda_cell_if(thread >= 0, thread), rcuda_number_cell(note->range.depth),
      rcuda_text_cell(note->range.depth > 0 ? path : NULL), rcuda_text_cell(name)};
  rcuda_writer_row(writer, &rangemarks_table, cells);
  free(path);
  free(name);
  free(note->range.path);
}

static void write_note(rcuda_host_log *host, const rcuda_note *note,
                       rcuda_thread_numbers *threads) {
  rcuda_writer *writer = rcuda_run_log_writer(host->log);
  int64_t time_ns = note->time_ns - rcuda_run_log_origin_ns(host->log);
  rcuda_cell start = rcuda_number_cell((double)time_ns / 1000);
  switch (note->kind) {
  case RCUDA_NOTE_SAMPLE:
    write_stacks_up_to(host, note->sample.stack);
    rcuda_writer_row(writer, &samples_table,
                     (rcuda_cell[]){start,
                                    rcuda_cell_if(note->sample.cost_ns >= 0,
                                                  (double)note->sample.cost_ns / 1000),
                                    rcuda_text_cell(note->sample.trigger),
                                    rcuda_cell_if(note->sample.stack > 0, note->sample.stack)});
    break;
  case RCUDA_NOTE_STATE:
    rcuda_writer_row(writer, &states_table, (rcuda_cell[]){start, rcuda_text_cell(note->state)});
    break;
  case RCUDA_NOTE_RANGE:
    write_range(writer, note, start, rcuda_thread_number(threads, note->range.thread));
    break;
  case RCUDA_NOTE_LIBCALL:
    rcuda_writer_row(
        writer, &libcalls_table,
        (rcuda_cell[]){rcuda_number_cell(note->correlation), rcuda_text_cell(note->libcall)});
    break;
  case RCUDA_NOTE_FAILED_ALLOCATION:
    rcuda_log_allocation(host->log,
                         &(rcuda_allocation){.action = "failed",
                                             .size_bytes = note->allocation.size_bytes,
                                             .device = note->allocation.device,
                                             .context = note->allocation.context,
                                             .correlation = note->correlation},
                         (rcuda_interval){true, time_ns, time_ns});
    break;
  }
}

void rcuda_host_log_write(rcuda_host_log *host, rcuda_thread_numbers *threads) {
  for (rcuda_note note; rcuda_note_take(&note);)
    write_note(host, &note, threads);
  int64_t now_ns = rcuda_now_ns() - rcuda_run_log_origin_ns(host->log);
  rcuda_log_count(host->log, "dropped", now_ns, rcuda_notes_take_dropped());
}
