# How far a ratio of times can be trusted. A spread is, for each group, the `variance` of the logarithm
# of its time, and that estimate's degrees of freedom, `df`. A reach is half the width of a 99 %
# interval, on the same scale.

reach_of <- function(variance, df) {
  stats::qt(0.995, replace(df, which(df <= 0), NA)) * sqrt(variance)
}

# A difference counts only if its whole interval is beyond `least`. So neither a slight bias nor
# looking again and again turns equals into a difference.
judge_ratios <- function(lower, upper, least) {
  verdict <- rep("unclear", length(lower))
  verdict[which(lower >= 1 / (1 + 2 * least) & upper <= 1 + 2 * least)] <- "same"
  verdict[which(lower > 1 + least)] <- "slower"
  verdict[which(upper < 1 / (1 + least))] <- "faster"
  verdict
}

spread_between_jobs <- function(gputime, group, n_groups, job, n_jobs) {
  times <- matrix(sum_by(gputime, (job - 1) * n_groups + group, n_groups * n_jobs), ncol = n_jobs)
  deviations <- times / rowMeans(times) - 1
  list(variance = rowSums(deviations^2) / (n_jobs - 1) / n_jobs, df = rep(n_jobs - 1, n_groups))
}

# Launches repeat each other only if they are of one kernel and size. Their numbers are the
# program's doing, and add no doubt.
spread_between_launches <- function(operations, group, n_groups) {
  sizes <- grep("^(gridsize|threadblocksize|memtransfersize)", names(operations), value = TRUE)
  # A summary's row tells nothing of its launches' spread, and so stands alone.
  summary_row <- seq_along(group) * (launch_counts(operations) != 1)
  is_timed <- !is.na(operations$gputime)
  alike <- c(list(group, summary_row), operations[c("method", sizes)])
  set <- group_numbers(lapply(alike, `[`, is_timed))
  times <- operations$gputime[is_timed]
  n <- tabulate(set, max(set, 0L))
  mean <- sum_by(times, set, length(n)) / n
  variance <- n * sum_by((times - mean[set])^2, set, length(n)) / (n - 1)

  set_group <- group[is_timed][!duplicated(set)]
  per_group <- function(values) sum_by(values, set_group, n_groups)
  # A launch with no repeat is taken to vary as the others do, so long as they outweigh it.
  repeated <- per_group(n * mean^2 * (n > 1)) / per_group(n * mean^2)
  repeated[which(repeated < 0.5)] <- NA
  list(
    variance = per_group(variance) / repeated / per_group(n * mean)^2,
    df = combined_df(per_group(variance), per_group(variance^2 / (n - 1)))
  )
}

# Satterthwaite's degrees of freedom for a sum of variances. With no spread at all, any will do.
combined_df <- function(variance, sum_of_squares_by_df) {
  replace(variance^2 / sum_of_squares_by_df, which(variance == 0), 1)
}

ratio_reach <- function(before, after, n_before, n_after) {
  reach <- if ((n_before > 1) == (n_after > 1)) {
    variance <- before$variance + after$variance
    squares <- before$variance^2 / before$df + after$variance^2 / after$df
    reach_of(variance, combined_df(variance, squares))
  } else {
    # A single run has n times the variance of the mean of n.
    repeated <- if (n_before > 1) before else after
    reach_of(repeated$variance * (1 + max(n_before, n_after)), repeated$df)
  }
  replace(reach, is.nan(reach), NA)
}
