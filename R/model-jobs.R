# Which runs are the processes of one job. Only separate jobs are repeats of each other.

# A job's number for each run.
job_numbers <- function(x) {
  runs <- with_columns(table_of(x, "runs"), typed_columns(process = "text", rank = "integer"))
  # A run that overlaps itself is a log that was read twice.
  group <- overlap_groups(x)
  copy <- repetitions(group_numbers(list(group, runs$host, runs$pid, runs$origin, runs$rank)))
  overlapping <- replace(group_numbers(list(group, copy)), is.na(group), NA)

  # Hosts' clocks may disagree, so what a run says of itself counts too.
  in_order <- order(runs$origin, method = "radix")
  ranked <- replace(runs$rank, in_order, repetitions(runs$rank[in_order]))
  ranked[is.na(runs$rank)] <- NA
  is_first <- runs$process %in% c("caller", process_label(1, 2))
  served <- replace(cumsum(is_first), is.na(runs$process), NA)
  connected_groups(list(overlapping, ranked, served, program_numbers(x)))
}

# The column `process` for one of several that another tool profiled together, or NULL.
process_label <- function(number, n_processes) {
  if (n_processes > 1) paste("process", number)
}

# A number for the runs of each program. Its row in table `program` names its first run, and counts them.
program_numbers <- function(x) {
  runs <- table_of(x, "runs")$run
  programs <- table_of(x, "program")
  first <- match(programs$run, runs)
  sizes <- pmin(known_or(programs$profiled, 1L), length(runs) - first + 1L)
  replace(rep(NA_integer_, length(runs)), sequence(sizes, first), rep(first, sizes))
}

# Joins the rows that share a known value in any of the `keys`, directly or through other rows.
connected_groups <- function(keys) {
  group <- seq_along(keys[[1]])
  repeat {
    before <- group
    for (key in keys) {
      known <- which(!is.na(key))
      group[known] <- stats::ave(group[known], key[known], FUN = min)
    }
    if (identical(group, before)) {
      return(group_numbers(list(group)))
    }
  }
}

# Ranks and workers ran side by side, whatever their clocks say. A program's processes may take turns.
job_walltimes <- function(x) {
  group <- overlap_groups(x)
  group <- known_or(group, -seq_along(group))
  takes_turns <- !is.na(program_numbers(x))
  vapply(rows_by_group(job_numbers(x)), FUN.VALUE = 1, function(runs) {
    times <- vapply(split(runs, group[runs]), elapsed_time, 1, x = x)
    if (any(takes_turns[runs])) sum(times) else max(times)
  })
}
