# Which runs are the processes of one job. Only separate jobs are repeats of each other.

# A job's number for each run.
job_numbers <- function(tables) {
  runs <- with_columns(
    tables$runs,
    c(run_columns, list(process = NA_character_, rank = NA_integer_))
  )
  # A run that overlaps itself is a log that was read twice.
  sitting <- sittings(tables)
  copy <- repetitions(group_numbers(list(sitting, runs$host, runs$pid, runs$origin, runs$rank)))
  overlapping <- replace(group_numbers(list(sitting, copy)), is.na(sitting), NA)

  # Hosts' clocks may disagree, so what a run says of itself counts too.
  in_order <- order(runs$origin, method = "radix")
  ranked <- replace(runs$rank, in_order, repetitions(runs$rank[in_order]))
  ranked[is.na(runs$rank)] <- NA
  is_first <- runs$process %in% c("caller", process_label(1, 2))
  served <- replace(cumsum(is_first), is.na(runs$process), NA)
  connected_groups(list(overlapping, ranked, served, program_numbers(tables)))
}

# The column `process` for one of several that another tool profiled together, or NULL.
process_label <- function(number, n_processes) {
  if (n_processes > 1) paste("process", number)
}

# Table `program` belongs to a program's first run, and says how many there are.
program_numbers <- function(tables) {
  programs <- typed_table(tables[["program"]], program_columns)
  first <- match(programs$run, tables$runs$run)
  sizes <- pmin(known_or(programs$profiled, 1L), nrow(tables$runs) - first + 1L)
  replace(rep(NA_integer_, nrow(tables$runs)), sequence(sizes, first), rep(first, sizes))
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
job_walltimes <- function(tables) {
  sitting <- sittings(tables)
  sitting <- known_or(sitting, -seq_along(sitting))
  takes_turns <- !is.na(program_numbers(tables))
  vapply(rows_by_group(job_numbers(tables)), FUN.VALUE = 1, function(runs) {
    times <- vapply(split(tables$runs$run[runs], sitting[runs]), elapsed_time, 1, tables = tables)
    if (any(takes_turns[runs])) sum(times) else max(times)
  })
}
