# What R's thread was doing at each moment of a run.

idle_causes <- c("R", "blocked", "gc", "alloc", "load", "launch", "profiler")

host_timeline_tables <- c("events", "api", "samples", "states", "stacks")

cause_of_call <- function(names) {
  cause <- rep("launch", length(names))
  cause[grepl(
    "Alloc|Malloc|Free|Host(Unr|R)egister|^cuMem(Create|Release|Map|Unmap|SetAccess|Address)",
    names
  )] <- "alloc"
  cause[grepl(
    "^cu(da)?(Init|Module|Library|Link|Ctx(Create|Destroy)|DevicePrimaryCtxRe|DeviceReset)",
    names
  )] <- "load"
  cause
}

waits_for_gpu <- function(names) {
  grepl("Synchronize|Memcpy|Free", names)
}

# One run's `calls` and its `backdrop` of what went on between them, as src/timeline/ has them, and
# the `activities` into which they cut the wall time. `call_names` is numbered_texts() of table `api`'s.
host_timeline <- function(tables, call_names = NULL) {
  columns <- c(host_table_columns$api[c("name", "start", "cputime", "thread")], stack = NA_integer_)
  api <- typed_table(tables$api, columns)[names(columns)]
  samples <- in_time_order(take_rows(tables$samples, !is.na(tables$samples$stack)))
  calls <- swept_calls(api, tables$stacks, call_names)
  is_in_call <- .Call(rcuda_c_is_in_call, calls, as.double(samples$start))
  # The table is in order within each thread, unless one call ran inside another.
  if (is.null(is_in_call)) {
    calls <- swept_calls(in_time_order(take_rows(api, api$thread == 0)), tables$stacks)
    is_in_call <- .Call(rcuda_c_is_in_call, calls, as.double(samples$start))
  }
  list(
    calls = calls,
    backdrop = backdrop_of(tables, samples, is_in_call),
    activities = activities_of(tables$stacks)
  )
}

# Every cause at no frame, then every cause at the first frame, and so on.
activities_of <- function(stacks) {
  stack <- rep(c(NA_integer_, stacks$stack), each = length(idle_causes))
  new_frame(list(cause = rep_len(idle_causes, length(stack)), stack = stack))
}

swept_calls <- function(api, stacks, names = NULL) {
  names <- names %||% numbered_texts(api$name)
  list(
    start = as.double(api$start),
    duration = as.double(api$cputime),
    thread = as.integer(api$thread),
    frame = frame_of(api$stack, stacks),
    name = names$index,
    cause_of_name = match(cause_of_call(names$values), idle_causes),
    name_may_wait = waits_for_gpu(names$values)
  )
}

# The row of `stacks`, or anything else for a stack that it lacks.
frame_of <- function(stack, stacks) {
  if (is.integer(stack) && identical(stacks$stack, seq_along(stacks$stack))) {
    return(stack)
  }
  match(stack, stacks$stack, incomparables = NA)
}

backdrop_of <- function(tables, samples, is_in_call) {
  states <- in_time_order(tables$states)
  cause <- known_or(match(states$state, idle_causes[1:3]), 1L)
  # A sample taken inside a CUDA call says nothing of the time between calls.
  between <- which(!is_in_call)
  candidates <- if (length(between) > 0) between else seq_along(is_in_call)
  trigger <- map_distinct(as.character(samples$trigger), function(triggers) {
    # What another thread saw speaks for a wait that it falls in.
    match(sub("^thread$", "blocked", triggers), c("running", "blocked", "gc"), 0L)
  })[candidates]
  witnesses <- function(code) {
    rows <- if (length(between) > 0) between[trigger == code]
    if (length(rows) > 0) rows else candidates
  }
  list(
    stretches = do.call(merge_intervals, capture_intervals(tables$events)),
    samples = list(
      start = as.double(samples$start),
      cost = as.double(samples$cost),
      frame = frame_of(samples$stack, tables$stacks)
    ),
    states = list(start = as.double(states$start), cause = cause),
    running = witnesses(1L),
    blocked = candidates[trigger == 2L],
    collecting = witnesses(3L),
    is_compiling = tables$stacks$stack %in% compiling_stacks(tables$stacks)
  )
}

# Returns `times`: each activity with its time while the GPU was `idle`, `awaited` in a call, or
# otherwise `working`. The `ledger` has each idle stretch of one activity.
sweep_timeline <- function(timeline, busy, wants_ledger = FALSE) {
  swept <- .Call(rcuda_c_sweep, timeline$backdrop, timeline$calls, busy, wants_ledger)
  swept$times <- with_columns(timeline$activities, swept$times)
  swept
}

# The `start`, `end` and `activity` of the pieces, for each activity that `is_wanted`.
ledger_pieces <- function(ledger, is_wanted) {
  new_frame(.Call(rcuda_c_ledger_pieces, ledger, is_wanted))
}

# R's collector does not know how large a ledger is, and might leave it for long.
free_ledger <- function(ledger) {
  .Call(rcuda_c_ledger_free, ledger)
}

# All the wall time, in stretches with one `cause` and `stack`.
host_pieces <- function(timeline) {
  never_busy <- list(start = numeric(), end = numeric())
  ledger <- sweep_timeline(timeline, never_busy, wants_ledger = TRUE)$ledger
  on.exit(free_ledger(ledger), add = TRUE)
  pieces <- ledger_pieces(ledger, rep(TRUE, nrow(timeline$activities)))
  with_columns(pieces[c("start", "end")], take_rows(timeline$activities, pieces$activity))
}

# NVRTC is no CUDA call, but its time is that of loading.
compiling_stacks <- function(stacks) {
  stacks$stack[stacks$package %in% "RCUDA" & stacks$name %in% "run_nvrtc"]
}

# For each sampled run, by name: its host_timeline(), with its part of busy_times() as `busy`. They
# are costly, so a function that asks several questions passes them on.
run_timelines <- function(x) {
  tables <- lapply(side_tables(x)[host_timeline_tables], split_by_run)
  busy <- busy_times(x)[sampled_runs(side_tables(x))]
  Map(busy, names(busy), f = function(busy, run) {
    c(host_timeline(lapply(tables, `[[`, run)), list(busy = busy))
  })
}

# Applies f(timeline, run) to each run, and stacks the frames that it returns.
for_each_timeline <- function(timelines, f) {
  stack_frames(unname(Map(f, timelines, names(timelines))))
}

# The runs in which R's thread was followed, or was meant to be.
sampled_runs <- function(tables) {
  unsampled <- tables$events$run[tables$events$event %in% "unsampled"]
  runs <- tables$runs$run
  sampled <- tables$samples$run
  as.character(runs[
    runs %in% sampled[first_of_groups(group_numbers(list(sampled)))] | runs %in% unsampled
  ])
}

# The `duration` of each cause and stack that had any time with the GPU in that `state`.
times_in_state <- function(timeline, busy, state, run) {
  times <- sweep_timeline(timeline, busy)$times
  times <- with_columns(times[c("cause", "stack")], list(duration = times[[state]], run = run))
  take_rows(times, times$duration > 0)
}

# How long each stack waited in CUDA for a GPU that was at work.
waiting_times <- function(x, timelines = run_timelines(x)) {
  for_each_timeline(timelines, function(timeline, run) {
    times_in_state(timeline, merge_shifted(timeline$busy, 0), "awaited", run)
  })
}
