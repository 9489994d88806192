# Other tools' counters: one column each, with their units and per-SM values in side tables.

# One column for each counter, from its values in the rows 1 to `n_rows`.
spread_counters <- function(row, counter, value, n_rows) {
  counters <- unique(counter)
  if (length(counters) * as.double(n_rows) > read_limits$counter_cells) {
    most <- format_count(read_limits$counter_cells)
    cause <- sprintf("Its counters would fill over %s cells.", most)
    stop_rcuda("limit", cause, "Profile fewer kernels, or split the file.")
  }
  lapply(split(seq_along(row), factor(counter, counters)), function(at) {
    value[at][match(seq_len(n_rows), row[at])]
  })
}

# Names that repeat, or that the profile uses, get a number.
distinct_counter_names <- function(labels) {
  taken <- c(usual_columns(), summary_columns, "line", "from", "to", "devicename", "capability")
  utils::tail(make.unique(c(unique(taken), labels)), length(labels))
}

# The unit of each column of `counters`, from the first of its cells that has a value.
counter_units <- function(counters, units) {
  vapply(names(counters), FUN.VALUE = "", function(name) {
    c(rep_len(units[[name]], length(counters[[name]]))[!is.na(counters[[name]])], "")[1]
  })
}

instance_name <- function(counter, instance) {
  sprintf("%s (%d)", counter, instance)
}

# The columns "active_cycles (0)", "active_cycles (1)" and so on become one, and rows of a table.
with_counter_tables <- function(run, units) {
  units <- units[!duplicated(names(units)) & names(units) %in% names(run$operations)]
  if (length(units) == 0) {
    return(run)
  }
  found <- captures("^(.*) \\((\\d{1,6})\\)$", names(units))
  is_instance <- !is.na(found[[1]])
  instances <- split(which(is_instance), factor(found[[1]], unique(found[[1]]))[is_instance])
  for (counter in names(instances)) {
    at <- instances[[counter]]
    run <- gather_instances(
      run,
      counter,
      names(units)[at],
      as.integer(found[[2]][at]),
      units[at[1]]
    )
  }
  counters <- ifelse(is_instance, found[[1]], names(units))
  described <- list(counter = counters, unit = unname(units))
  run$tables$counters <- take_rows(described, !duplicated(counters))
  run
}

gather_instances <- function(run, counter, columns, instances, unit) {
  values <- matrix(unlist(run$operations[columns], use.names = FALSE), ncol = length(columns))
  run$operations[columns] <- NULL
  is_ratio <- unit == "%" ||
    matches("ipc|occupancy|efficiency|utili[sz]ation|overhead|[_ ]per[_ ]|[_ ]rate", counter)
  whole <- (if (is_ratio) rowMeans else rowSums)(values, na.rm = TRUE)
  whole[rowSums(!is.na(values)) == 0] <- NA
  run$operations <- with_columns(run$operations, structure(list(whole), names = counter))

  # These count in links, L2 slices and memory partitions.
  is_per_sm <- !matches("^(nvlink|pcie|l2|fb|dram|device memory|sysmem|system memory|ecc)", counter)
  rows <- new_table(list(
    id = rep(run$operations$id, each = length(columns)),
    instance = rep(instances, nrow(values)),
    counter = rep(counter, length(values)),
    value = as.vector(t(values))
  ))
  names(rows)[2] <- if (is_per_sm) "sm" else "instance"
  table <- if (is_per_sm) "sm" else "instances"
  earlier <- run$tables[names(run$tables) == table]
  run$tables[[table]] <- bind_tables(c(earlier, list(take_rows(rows, !is.na(rows$value)))))
  run
}
