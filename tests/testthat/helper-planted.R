# A loop of about 30 % computing, 20 % gc(), 20 % sleep and 30 % `kernel`, a line of code that takes
# `seconds`. The script times each with a stopwatch, and leaves that in `info`'s attribute.
planted_script <- function(kernel, rounds = 20) {
  c(
    "now <- function() as.double(Sys.time())",
    "unit <- median(replicate(5, system.time(gc(), FALSE)[[3]])) / 2; seconds <- 3 * unit",
    "n <- 1e6; for (k in 1:3) n <- n * seconds / system.time(for (j in 1:n) sqrt(j), FALSE)[[3]]",
    sprintf("times <- matrix(0, 5, %d)", rounds),
    sprintf("info <- profileCUDA(for (i in 1:%d) {", rounds),
    "  times[1, i] <- now()",
    "  for (j in 1:n) sqrt(j)",
    "  times[2, i] <- now()",
    "  gc()",
    "  times[3, i] <- now()",
    "  Sys.sleep(2 * unit)",
    "  times[4, i] <- now()",
    paste0("  ", kernel),
    "  times[5, i] <- now()",
    "})",
    "attr(info, 'stopwatch') <- 1e6 * rowSums(diff(times))"
  )
}

planted_shares <- function(info) {
  walltime <- cudaTable(info, "runs")$walltime
  idle <- cudaIdleTime(info)
  share_of <- function(line, cause) sum(idle$share[idle$srcline %in% line & idle$cause == cause])
  by_line <- summary(info, by = "line")
  on_gpu <- by_line$gputime[by_line$srcline %in% 13] / walltime
  found <- c(share_of(7, "R"), share_of(9, "gc"), share_of(11, "blocked"), on_gpu)
  list(found = found, stopwatch = attr(info, "stopwatch") / walltime)
}
