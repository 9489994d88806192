# Joins what was noted on the host to one run's calls, operations and allocations. A column that
# the log already has, because writeCUDAProfile() wrote it, is kept.

host_table_columns <- list(
  api = list(
    name = NA_character_,
    start = NA_real_,
    cputime = NA_real_,
    thread = NA_integer_,
    correlation = NA_real_
  ),
  memory = list(
    action = NA_character_,
    kind = NA_character_,
    start = NA_real_,
    bytes = NA_real_,
    address = NA_character_,
    device = NA_integer_,
    correlation = NA_real_
  ),
  stacks = list(
    stack = NA_integer_,
    parent = NA_integer_,
    name = NA_character_,
    package = NA_character_,
    file = NA_character_,
    line = NA_integer_,
    code = NA_character_
  ),
  samples = list(start = NA_real_, cost = NA_real_, trigger = NA_character_, stack = NA_integer_),
  states = list(start = NA_real_, state = NA_character_),
  rangemarks = list(
    start = NA_real_,
    thread = NA_integer_,
    depth = NA_integer_,
    range = NA_character_,
    opens = NA_character_
  ),
  libcalls = list(correlation = NA_real_, libcall = NA_character_)
)

host_columns <- c("srcfile", "srcline", "rfunction", "stack", "range", "libcall")

join_host <- function(operations, tables) {
  present <- intersect(names(host_table_columns), names(tables))
  tables[present] <- Map(typed_table, tables[present], host_table_columns[present])
  if ("memory" %in% present) {
    tables$memory <- with_memory_use(tables$memory, tables$devices)
  }
  if (!"api" %in% present || is.null(operations[["correlation"]])) {
    return(list(operations = operations, tables = tables))
  }
  by_correlation <- function(frame, other) {
    match(frame$correlation, other$correlation, incomparables = NA)
  }
  tables$api <- with_columns(
    tables$api,
    list(id = operations$id[by_correlation(tables$api, operations)])
  )
  calls <- by_correlation(operations, tables$api)

  if (all(c("stacks", "samples") %in% present)) {
    tables$api <- with_columns(
      tables$api,
      list(stack = stacks_at(tables$api$start + tables$api$cputime, tables$api$thread, tables))
    )
    operations <- with_locations(operations, tables$api$stack[calls], tables$stacks)
    if ("memory" %in% present) {
      thread <- tables$api$thread[by_correlation(tables$memory, tables$api)]
      tables$memory <- with_locations(
        tables$memory,
        stacks_at(tables$memory$start, thread, tables),
        tables$stacks
      )
    }
  }
  if ("rangemarks" %in% present) {
    tables$ranges <- tables[["ranges"]] %||% ranges_from_marks(tables$rangemarks, tables$events)
    operations <- with_columns(
      operations,
      list(range = range_paths(take_rows(tables$api, calls), tables))
    )
  }
  if ("libcalls" %in% present) {
    operations <- with_columns(
      operations,
      list(libcall = tables$libcalls$libcall[by_correlation(operations, tables$libcalls)])
    )
  }
  list(operations = operations, tables = tables)
}

with_locations <- function(frame, stack, stacks) {
  locations <- user_locations(stacks, stack_rows(stacks, stack))
  with_columns(frame, c(locations[c("srcfile", "srcline", "rfunction")], list(stack = stack)))
}

# R's thread noted its stack during each of its own calls, unless it was unchanged. Other threads did
# so apart from it, under the trigger "thread". A log with none of those has R's own notes for them,
# and a sample with no stack wherever R had moved on.
stacks_at <- function(times, thread, tables) {
  if (count_events(tables$events, "unsubscribed") > 0) {
    return(rep(NA_integer_, length(times)))
  }
  samples <- in_time_order(tables$samples[c("start", "trigger", "stack")])
  latest_of <- function(is_wanted, times) {
    samples$stack[is_wanted][latest_before(times, samples$start[is_wanted])]
  }
  is_by_others <- samples$trigger %in% "thread"
  stack <- latest_of(!is_by_others & !samples$trigger %in% "moved", times)
  others <- which(thread != 0)
  stack[others] <- latest_of(is_by_others | !any(is_by_others), times[others])
  stack
}

# A range ends at its thread's next mark that is no deeper, or else at the stop.
ranges_from_marks <- function(marks, events) {
  marks <- in_time_order(marks)
  end <- rep(NA_real_, nrow(marks))
  is_opening <- !is.na(marks$opens)
  for (rows in split(which(is_opening), group_numbers(marks[c("thread", "depth")])[is_opening])) {
    closers <- which(
      marks$thread %in% marks$thread[rows[1]] & marks$depth - is_opening < marks$depth[rows[1]]
    )
    end[rows] <- marks$start[closers[findInterval(rows, closers) + 1]]
  }
  stretches <- capture_intervals(events)
  stop <- stretches$end[pmax(1, findInterval(marks$start, sort(stretches$start)))]
  columns <- list(
    range = marks$range,
    name = marks$opens,
    start = marks$start,
    end = pmin(end, stop, na.rm = TRUE)
  )
  take_rows(new_frame(c(columns, marks[c("thread", "depth")])), is_opening)
}

# The ranges that were open at each call: R's, and then the calling thread's own.
range_paths <- function(calls, tables) {
  marks <- in_time_order(tables$rangemarks)
  time <- calls$start + calls$cputime
  stops <- c(-Inf, sort(tables$events$time[tables$events$event %in% "stop"]))
  path_on <- function(thread, rows) {
    own <- take_rows(marks, marks$thread %in% thread)
    latest <- latest_before(time[rows], own$start)
    # Ranges are not followed through a pause.
    replace(
      own$range[latest],
      which(own$start[latest] < stops[latest_before(calls$start[rows], stops)]),
      NA
    )
  }
  paths <- path_on(0L, seq_along(time))
  for (thread in setdiff(marks$thread, c(0L, NA))) {
    rows <- which(calls$thread == thread)
    own <- path_on(thread, rows)
    paths[rows] <- ifelse(
      is.na(own),
      paths[rows],
      ifelse(is.na(paths[rows]), own, paste0(paths[rows], "/", own))
    )
  }
  paths
}

# Memory that was allocated before the profile began is not counted, even when it is freed.
with_memory_use <- function(memory, devices) {
  memory <- take_rows(memory, order(memory$start))
  pairs <- freed_allocations(memory)
  change <- ifelse(
    memory$action %in% "alloc" & !memory$kind %in% c("pinned", "pageable"),
    memory$bytes,
    0
  )
  change[pairs$free] <- -change[pairs$alloc]
  inuse <- as.double(change)
  for (rows in split(seq_along(inuse), group_numbers(memory["device"]))) {
    inuse[rows] <- cumsum(inuse[rows])
  }
  with_columns(
    memory,
    list(
      inuse = inuse,
      total = as.double(devices[["totalGlobalMem"]] %||% NA)[match(memory$device, devices$device)],
      held = memory$action %in% "alloc" & !seq_along(inuse) %in% pairs$alloc
    )
  )
}

# The rows of each `alloc` that was freed, and of its `free`. `memory` must be in time order.
freed_allocations <- function(memory) {
  by_address <- order(memory$address, method = "radix")
  earlier <- by_address[-length(by_address)]
  later <- by_address[-1]
  is_pair <- which(
    memory$action[earlier] == "alloc" &
      memory$action[later] == "free" &
      memory$address[earlier] == memory$address[later]
  )
  list(alloc = earlier[is_pair], free = later[is_pair])
}
