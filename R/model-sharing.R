# Processes that ran at the same time, and the GPUs that they shared.

# Microseconds from the earliest run's origin to each run's, by their hosts' clocks.
clock_offsets <- function(runs) {
  origin <- as.double(runs$origin)
  1e6 * (origin - min(origin, Inf, na.rm = TRUE))
}

# The time in which any of the runs was capturing. One with no origin is taken to have run alone.
elapsed_time <- function(tables, runs = tables$runs$run) {
  rows <- match(runs, tables$runs$run)
  offsets <- clock_offsets(tables$runs)[rows]
  walltime <- tables$runs$walltime[rows]
  is_placed <- !is.na(offsets + walltime)
  if (sum(is_placed) < 2) {
    return(sum(walltime))
  }
  stretches <- lapply(split_by_run(tables$events)[as.character(runs[is_placed])], capture_intervals)
  together <- merge_shifted(stretches, offsets[is_placed])
  sum(together$end - together$start, walltime[!is_placed])
}

# The union of several sets of merged intervals, each moved by its offset.
merge_shifted <- function(intervals, offsets) {
  if (length(intervals) == 1 && identical(offsets, 0)) {
    return(intervals[[1]])
  }
  shifted <- function(edge) {
    as.double(unlist(Map(function(each, offset) each[[edge]] + offset, intervals, offsets)))
  }
  merge_intervals(shifted("start"), shifted("end"))
}

# A row for each `run` and `device` that has operations, with their merged intervals as `busy`, and
# the run's clock `offset`. Rows have the same `gpu` if they used one GPU in overlapping times.
device_uses <- function(x) {
  tables <- side_tables(x)
  rows <- rows_by_group(group_numbers(list(x$run, x$device)))
  first <- vapply(rows, `[`, 1L, 1)
  run <- match(x$run[first], tables$runs$run)
  uses <- new_frame(list(
    run = tables$runs$run[run],
    device = x$device[first],
    offset = clock_offsets(tables$runs)[run],
    busy = lapply(rows, function(rows) {
      own <- take_rows(.subset(x, c("start", "gputime")), rows)
      merge_intervals(own$start, own$start + own$gputime)
    })
  ))
  described <- match(paste(uses$run, uses$device), paste(tables$devices$run, tables$devices$device))
  uses$name <- tables$devices$name[described]
  uuid <- as.character(tables$devices[["uuid"]])[described]
  sitting <- sittings(tables)[run]
  is_alone <- is.na(uuid) | is.na(sitting)
  uses$gpu <- group_numbers(list(uuid, sitting, seq_along(uuid) * is_alone))
  uses
}

# Numbers the runs, alike for those that overlap in time; NA for one with no origin.
sittings <- function(tables) {
  offsets <- clock_offsets(tables$runs)
  if (all(is.na(offsets))) {
    return(rep(NA_integer_, nrow(tables$runs)))
  }
  last <- vapply(split_by_run(tables$events), function(events) max(0, events$time, na.rm = TRUE), 1)
  latest_before(offsets, merge_intervals(offsets, offsets + last[tables$runs$run])$start)
}

# For each run, when each of its devices was busy with anyone's work, in the run's own time: a list of
# merged intervals, with the devices' numbers as its attribute `device`. A process that launched
# nothing, as a cluster's caller, has the device NA, which is busy when any GPU of the others is.
busy_times <- function(x) {
  tables <- side_tables(x)
  uses <- device_uses(x)
  offsets <- clock_offsets(tables$runs)
  sitting <- sittings(tables)
  together <- function(rows) merge_shifted(uses$busy[rows], uses$offset[rows])
  shared <- lapply(split(seq_len(nrow(uses)), uses$gpu), function(rows) {
    if (length(rows) > 1) together(rows)
  })
  busy <- lapply(seq_len(nrow(tables$runs)), function(run) {
    in_own_time <- function(intervals) lapply(intervals, `-`, offsets[run])
    own <- which(uses$run == tables$runs$run[run])
    if (length(own) == 0) {
      others <- which(sitting[match(uses$run, tables$runs$run)] == sitting[run])
      return(structure(list(in_own_time(together(others))), device = NA_integer_))
    }
    each <- lapply(own, function(use) {
      if (is.null(shared[[uses$gpu[use]]])) {
        uses$busy[[use]]
      } else {
        in_own_time(shared[[uses$gpu[use]]])
      }
    })
    structure(each, device = uses$device[own])
  })
  structure(busy, names = as.character(tables$runs$run))
}

# A row for each GPU: its `runs` by number, `device`, `name`, how long it was `busy`, and that as a
# `share` of the time in which any of those runs was capturing.
gpu_loads <- function(x) {
  tables <- side_tables(x)
  uses <- device_uses(x)
  gpus <- unname(split(seq_len(nrow(uses)), uses$gpu))
  busy <- vapply(gpus, FUN.VALUE = 1, function(rows) {
    intervals <- merge_shifted(
      uses$busy[rows],
      known_or(uses$offset[rows] - min(uses$offset[rows]), 0)
    )
    if (length(intervals$start) == 0) NA else sum(intervals$end - intervals$start)
  })
  with_columns(
    take_rows(uses[c("device", "name")], !duplicated(uses$gpu)),
    list(
      runs = lapply(gpus, function(rows) sort(unique(match(uses$run[rows], tables$runs$run)))),
      busy = busy,
      share = busy / vapply(gpus, function(rows) elapsed_time(tables, unique(uses$run[rows])), 1)
    )
  )
}

# "2-5, 9", for sorted numbers.
format_numbers <- function(numbers) {
  is_first <- c(TRUE, diff(numbers) != 1)
  first <- numbers[is_first]
  last <- numbers[c(is_first[-1], TRUE)]
  toString(ifelse(first == last, first, paste0(first, "-", last)))
}
