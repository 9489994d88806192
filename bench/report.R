# Prints how long a large report takes to write, to open and to repaint. It needs tools/test's browser.
# With RCUDA installed:  Rscript bench/report.R [OPERATIONS [REPEATS]]
source("bench/large-profile.R")
arguments <- as.numeric(commandArgs(TRUE))
x <- large_profile(c(arguments, 2e5)[1])
repeats <- c(arguments[-1], 5)[1]

# Exact copies would deflate far better than a real run does.
set.seed(1)
calls <- RCUDA::cudaTable(x, "api")
slack <- calls$cputime / 10
calls$start <- calls$start + slack * runif(nrow(calls))
calls$cputime <- calls$cputime - slack * runif(nrow(calls), 1, 2)
attr(x, "tables")$api <- calls
x$start <- x$start + runif(nrow(x), 0, 0.5)
x$gputime <- x$gputime * runif(nrow(x), 0.9, 1)

seconds <- system.time(page <- RCUDA::cudaReport(x))
cat(sprintf(
  "%d operations and %d CUDA calls: %.1f MB, written in %.1f s of CPU time\n",
  nrow(x),
  nrow(RCUDA::cudaTable(x, "api")),
  file.size(page) / 1e6,
  seconds[["user.self"]] + seconds[["sys.self"]]
))
Sys.setenv(RCUDA_CHROMIUM = Sys.which(Sys.getenv("RCUDA_CHROMIUM", "chromium-headless-shell")))
quit(status = system2("node", c("bench/report.js", shQuote(page), repeats)))
