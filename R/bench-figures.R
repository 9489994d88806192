# From timed runs to typical times, ratios and verdicts. Each round counts as one observation.

bench_verdicts <- c("fastest", "same", "slower", "unclear", "failed")

# The mean of the middle half, which a garbage collection or another program's kernel does not move, and
# half the width of its interval (`reach`), by Tukey and McLaughlin's method.
middle_mean <- function(values) {
  n <- length(values)
  # Cutting a very few values would leave too few for an interval of any use.
  n_cut <- (n - 2L) %/% 4L
  kept <- sort(values)[seq(n_cut + 1L, n - n_cut)]
  clamped <- pmin(pmax(values, min(kept)), max(kept))
  df <- length(kept) - 1
  variance <- sum((clamped - mean(clamped))^2) / df / length(kept)
  c(mean = mean(kept), reach = reach_of(variance, df))
}

middle_means <- function(matrix) {
  figures <- apply(matrix, 2, middle_mean)
  list(mean = unname(figures["mean", ]), reach = unname(figures["reach", ]))
}

# `times` has the `gputime` and `walltime` of whole rounds' runs, as round_order() orders them.
bench_figures <- function(times, n_cases, by, noise) {
  n_rounds <- length(times$gputime) %/% (2L * n_cases)
  case <- unlist(lapply(seq_len(n_rounds), round_order, n_cases))
  samples <- new_table(c(list(round = rep(seq_len(n_rounds), each = 2L * n_cases)), times))
  cell <- (case - 1L) * n_rounds + samples$round
  rounds <- lapply(times, function(time) {
    matrix(sum_by(time, cell, n_rounds * n_cases) / 2, n_rounds)
  })
  typical <- lapply(rounds, middle_means)
  noise_of <- function(time) ifelse(time$mean > 0, time$reach / time$mean, NA_real_)
  if (any(rounds$gputime == 0)) {
    by <- "walltime"
  }
  figures <- c(
    lapply(typical, `[[`, "mean"),
    list(gpunoise = noise_of(typical$gputime), wallnoise = noise_of(typical$walltime)),
    paired_ratios(rounds[[by]], which.min(typical[[by]]$mean), noise),
    list(
      iterations = rep(2L * n_rounds, n_cases),
      samples = lapply(seq_len(n_cases), function(own) take_rows(samples, case == own))
    )
  )
  structure(new_table(figures), by = by)
}

paired_ratios <- function(rounds, fastest, noise) {
  difference <- middle_means(log(rounds / rounds[, fastest]))
  lower <- exp(difference$mean - difference$reach)
  upper <- exp(difference$mean + difference$reach)
  # If the pairs favour a row whose typical time is longer, the two measures disagree.
  verdict <- sub("faster", "unclear", judge_ratios(lower, upper, noise), fixed = TRUE)
  list(
    ratio = exp(difference$mean),
    lower = lower,
    upper = upper,
    verdict = factor(replace(verdict, fastest, "fastest"), bench_verdicts)
  )
}

# A row of a Williams square, there and back. So a steady drift cancels within the round, and over
# `n_cases` rounds each case follows each other one equally often.
round_order <- function(round, n_cases) {
  step <- seq_len(n_cases)
  zigzag <- step %/% 2L * ifelse(step %% 2L == 0L, 1L, -1L)
  there <- (zigzag + round - 1L) %% n_cases + 1L
  c(there, rev(there))
}
