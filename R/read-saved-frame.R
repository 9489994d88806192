# A profile that write.csv() or the like saved: its operations, with none of its side tables.

runs_of_saved_frame <- function(parsed) {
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
    # The file does not say when capture began or ended, so there is no wall time.
    run$tables <- list(runs = new_frame(list(run = operations$run[rows[1]], walltime = NA_real_)))
    run
  })
}
