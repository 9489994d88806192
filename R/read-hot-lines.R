# Makes the table `hotlines` from one run's PC samples.

# What a sampled warp was doing, by CUPTI's name for it. Another name is shown as it is.
stall_words <- c(
  barrier = "waiting for its block at a barrier",
  branch_resolving = "waiting for a branch's target",
  dispatch_stall = "held back by the dispatcher",
  drain = "waiting for its stores before exit",
  gmma = "waiting for tensor cores",
  imc_miss = "waiting for constant memory",
  lg_throttle = "queueing for global or local memory",
  long_scoreboard = "waiting for global or local memory",
  math_pipe_throttle = "queueing for an arithmetic unit",
  membar = "waiting at a memory fence",
  mio_throttle = "queueing for shared memory or special functions",
  misc = "held up by other hardware",
  no_instruction = "waiting for instructions to be fetched",
  no_instructions = "waiting for instructions to be fetched",
  not_selected = "ready, while other warps ran",
  selected = "running",
  short_scoreboard = "waiting for shared memory or a special function",
  sleeping = "asleep",
  tex_throttle = "queueing for the texture unit",
  wait = "waiting for an earlier instruction's result",
  warpgroup_arrive = "waiting for its warp group"
)

hot_lines <- function(samples) {
  numbered <- function(columns) group_numbers(samples[columns])[seq_len(nrow(samples))]
  place <- numbered(c("method", "file", "line", "code"))
  lines <- take_rows(samples, !duplicated(place))
  totals <- sum_by(samples$samples, place, nrow(lines))

  cause <- numbered(c("method", "file", "line", "code", "reason"))
  by_weight <- order(-sum_by(samples$samples, cause, max(0L, cause))[cause])
  reason <- samples$reason[by_weight][match(seq_len(nrow(lines)), place[by_weight])]
  stall <- unname(stall_words[reason])
  stall[is.na(stall)] <- chartr("_", " ", reason[is.na(stall)])

  columns <- c(
    list(kernel = readable_names(lines$method)),
    lines[c("file", "line", "code")],
    list(samples = totals, share = totals / sum(totals), stall = stall)
  )
  take_rows(new_table(columns), order(-totals))
}
