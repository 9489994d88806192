# Rprof()'s format, in which a sample stands for a share of the GPU's time.

# profvis takes a few seconds to open this many.
most_rprof_samples <- 1e4

write_rprof <- function(x, file) {
  x <- shown_profile(x)
  optional <- typed_columns(stack = "integer", range = "text", libcall = "text")
  operations <- with_columns(as.data.frame(x), optional)[c("name", "run", names(optional))]
  rows <- which(x$gputime > 0)
  operations <- take_rows(operations, rows)
  interval_ns <- rprof_interval_ns(1000 * sum(x$gputime[rows]))

  group <- group_numbers(operations)
  groups <- take_rows(operations, first_of_groups(group))
  exact <- sum_by(x$gputime[rows], group, nrow(groups)) * 1000 / interval_ns
  groups$count <- sample_counts(exact, groups$name)
  groups <- take_rows(groups, groups$count > 0)
  stacks <- rprof_stacks(x, groups)
  replace_text_file(file, "rprof", function(put) {
    put(paste0("line profiling: sample.interval=", rprof_microseconds(interval_ns)))
    put(sprintf("#File %d: %s", seq_along(stacks$files), show_controls(stacks$files)))
    put(rep(stacks$text[stacks$order], groups$count[stacks$order]))
  })
}

# The least of 1, 2, 5, 10, 20, ... that gives few enough samples.
rprof_interval_ns <- function(total_ns) {
  intervals <- outer(c(1, 2, 5), 10^(0:15))
  if (total_ns < 1 || total_ns > max(intervals)) {
    stop_rcuda(
      "argument",
      "This profile has no GPU time that Rprof's samples could stand for.",
      "Give one whose operations have a `gputime`, or use format = \"csv\"."
    )
  }
  min(intervals[total_ns / intervals <= most_rprof_samples])
}

rprof_microseconds <- function(ns) {
  sub("[.]?0*$", "", sprintf("%.0f.%03.0f", ns %/% 1000, ns %% 1000))
}

# Rounding errors are carried from row to row of a kernel, so its total is right to within a sample.
sample_counts <- function(exact, kernel) {
  in_order <- order(match(kernel, kernel))
  replace(exact, in_order, diff(c(0, round(cumsum(exact[in_order])))))
}

# Each operation's line of `text`, the `files` that those number, and the `order` that keeps each
# caller's callees together. A range stands in for a stack that is not known.
rprof_stacks <- function(x, operations) {
  tree <- line_tree(table_of(x, "stacks"))
  nodes <- tree$nodes
  files <- unique(nodes$srcfile[!is.na(nodes$srcline)])
  references <- sprintf("%d#%d ", match(nodes$srcfile, files), nodes$srcline)
  words <- as.character(ifelse(is.na(nodes$srcline), rprof_names(nodes$name), references))
  inner_first <- tree_paths(words, nodes$parent, "", is_inner_first = TRUE)
  outer_first <- tree_paths(words, nodes$parent, "")

  node <- tree$of_frame[rows_in(x, "stacks", operations)]
  or_range <- function(text) ifelse(is.na(node), rprof_names(operations$range), text[node])
  kernel <- rprof_names(known_or(as.character(operations$name), "(unknown)"))
  libcall <- rprof_names(operations$libcall)
  list(
    text = paste0(kernel, libcall, or_range(inner_first)),
    files = files,
    order = order(or_range(outer_first), libcall, kernel, method = "radix")
  )
}

# The format has no escapes. summaryRprof() splits at spaces, and profvis ends a name at a quote and
# takes some names for line references or NA. So such characters become look-alikes.
rprof_names <- function(names) {
  text <- chartr(" \"\\", "\u00a0\uff02\uff3c", show_controls(as_utf8(names)))
  text <- sub("^(|NA|,?[0-9]+#[0-9]+)$", "\\1\u00a0", as_utf8(text))
  format_known(names, "\"%s\" ", text)
}

show_controls <- function(text) {
  chartr(intToUtf8(1:31), intToUtf8(0x2400 + 1:31), text)
}
