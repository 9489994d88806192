# A profile that write.csv() or the like saved: its operations, with none of its side tables.

runs_of_saved_table <- function(parsed) {
  operations <- with_columns(parsed$operations, required_columns[c("gputime", "start")])
  whole <- intersect(c("srcline", "stack", "numCalls"), names(operations))
  whole <- Filter(function(name) is_whole(stats::na.omit(operations[[name]])), whole)
  operations[whole] <- lapply(operations[whole], as.integer)
  rows <- rows_by_group(group_numbers(operations["run"]))
  lapply(if (length(rows) > 0) rows else list(integer()), function(rows) {
    run <- parsed
    run$source <- "data frame"
    run$operations <- take_rows(operations[names(operations) != "run"], rows)
    run$n_operations <- NULL
    name <- operations$run[rows[1]]
    ends <- operations$start[rows] + operations$gputime[rows]
    # The file does not say when capture was on, so there is no wall time. The origin and the last
    # end still show which runs overlapped.
    run$tables <- list(
      runs = new_table(list(run = name, origin = origin_in_name(name), walltime = NA_real_)),
      events = new_table(list(event = "stop", time = if_any_known(ends, max)))
    )
    run
  })
}

# Our runs' names end in their origin, as nanoseconds in hexadecimal.
origin_in_name <- function(name) {
  digits <- captures("-\\d+-([0-9a-f]{16})(?:[.]\\d+)?$", name)[[1]]
  if (is.na(digits)) NA_real_ else as.double(paste0("0x", digits)) / 1e9
}
