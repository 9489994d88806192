# Summaries by what R was running.

# Waiting belongs to a line even if that launched nothing.
summarise_by_place <- function(x, by) {
  stacks <- require_stacks(x)
  operations <- as.data.frame(x)
  if (!"stack" %in% names(operations)) {
    stop_lacking("column 'stack'", "rstack")
  }
  waits <- if (has_timeline(x)) waiting_times(x)
  # Operations are many and their stacks few.
  stack <- group_numbers(operations[c("run", "stack")])
  distinct <- take_rows(operations[c("run", "stack")], first_of_groups(stack))
  both <- list(
    run = c(as.character(distinct$run), waits$run),
    stack = c(distinct$stack, waits$stack)
  )
  grouping <- group_stacks(stacks, both, by)
  group <- group_numbers(grouping)
  n_groups <- max(group, 0L)

  times <- summarise_times(operations, group[stack], n_groups)
  times$gputime[times$numCalls == 0] <- times$share[times$numCalls == 0] <- 0
  waittime <- if (is.null(waits)) {
    rep(NA_real_, n_groups)
  } else {
    sum_by(waits$duration, group[nrow(distinct) + seq_len(nrow(waits))], n_groups)
  }
  c(
    lapply(grouping[names(grouping) != "site"], `[`, !duplicated(group)),
    times,
    list(waittime = waittime)
  )
}

# Each call comes before its callees, the costliest first.
summarise_calls <- function(x) {
  stacks <- require_stacks(x)
  if (!"stack" %in% names(x)) {
    stop_lacking("column 'stack'", "rstack")
  }
  tree <- call_tree(stacks)
  calls <- calls_that_matter(tree, stack_rows(stacks, x$stack, x$run), x$gputime)
  # Work launched outside any call gets a row of its own.
  outside <- length(tree$path) + 1L
  tree <- list(path = c(tree$path, NA), name = c(tree$name, NA), parent = c(tree$parent, NA))
  calls[is.na(calls)] <- outside
  selftime <- sum_by(x$gputime, calls, outside)
  gputime <- with_callees(tree, selftime)
  count <- with_callees(tree, tabulate(calls, outside))

  rows <- integer()
  depth <- integer(outside)
  callees <- function(call) {
    found <- which(tree$parent %in% call & count > 0)
    found[order(-gputime[found])]
  }
  pending <- callees(NA)
  while (length(pending) > 0) {
    rows <- c(rows, pending[1])
    below <- callees(pending[1])
    depth[below] <- depth[pending[1]] + 1L
    pending <- c(below, pending[-1])
  }
  take_rows(
    new_frame(list(
      call = tree$path,
      numCalls = count,
      gputime = gputime,
      selftime = selftime,
      share = gputime / sum(selftime),
      name = tree$name,
      depth = depth
    )),
    rows
  )
}

call_cells <- function(rows) {
  list(
    call = paste0(
      strrep("  ", pmin(rows$depth, 12L)),
      ifelse(is.na(rows$name), "(top level)", rows$name)
    ),
    calls = format_count(rows$numCalls),
    total = format_time(rows$gputime),
    self = format_time(rows$selftime),
    share = format_share(rows$share)
  )
}
