# Completes one run's tables of what happened inside its kernels.

# A stamp has 16 bits for the SM's number.
max_sms <- 65536

complete_inside_tables <- function(operations, tables) {
  if (!is.null(tables[["blocks"]])) {
    tables$sm <- tables[["sm"]] %||% sm_table(tables$blocks, operations, tables$devices)
  }
  if (!is.null(tables[["pcsamples"]])) {
    tables$hotlines <- tables[["hotlines"]] %||% hot_lines(tables$pcsamples)
  }
  # Each stop writes the totals so far.
  if (!is.null(tables[["timers"]])) {
    tables$timers <- take_rows(tables$timers, !duplicated(tables$timers$name, fromLast = TRUE))
  }
  tables
}

# Two rows for each timed launch and each SM of its device, idle ones included.
sm_table <- function(blocks, operations, devices) {
  is_usable <- !is.na(blocks$id) & blocks$sm >= 0 & blocks$sm < max_sms & blocks$end >= blocks$start
  blocks <- take_rows(blocks, is_usable)
  ids <- sort(unique(blocks$id))
  device <- match(operations$device[match(ids, operations$id)], devices$device, incomparables = NA)
  n_sms <- as.integer(devices[["multiProcessorCount"]])[device]
  n_sms[!n_sms %in% seq_len(max_sms)] <- 0L

  # SMs need not be numbered without gaps, so those that ran a block are added.
  block_keys <- blocks$id * max_sms + blocks$sm
  keys <- sort(unique(c(rep(ids, n_sms) * max_sms + sequence(n_sms) - 1, block_keys)))
  cell <- match(block_keys, keys)
  busytime <- union_lengths(blocks$start, blocks$end, cell, length(keys))
  new_table(list(
    id = rep(as.integer(keys %/% max_sms), each = 2),
    sm = rep(as.integer(keys %% max_sms), each = 2),
    counter = rep(c("busytime", "blocks"), length(keys)),
    value = as.double(rbind(round(busytime, 3), tabulate(cell, length(keys))))
  ))
}

# The length of the union of each group's intervals. After a group's last edge none is open.
union_lengths <- function(start, end, group, n_groups) {
  group <- c(group, group)
  edges <- c(start, end)
  in_order <- order(group, edges, method = "radix")
  covered <- which(cumsum(rep(c(1L, -1L), each = length(start))[in_order]) > 0)
  edges <- edges[in_order]
  sum_by(edges[covered + 1] - edges[covered], group[in_order][covered], n_groups)
}
