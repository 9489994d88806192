# Rprof()'s format, in which a sample stands for a share of the GPU's time.

# profvis takes a few seconds for so many.
most_rprof_samples <- 1e4

write_rprof <- function(x, file) {
  x <- shown_profile(x)
  operations <- with_columns(
    as.data.frame(x),
    list(stack = NA_integer_, range = NA_character_, libcall = NA_character_)
  )
  operations <- take_rows(
    operations[c("name", "run", "stack", "range", "libcall", "gputime")],
    is.finite(operations$gputime) & operations$gputime > 0
  )
  interval_ns <- rprof_interval_ns(1000 * sum(operations$gputime))

  group <- group_numbers(operations[names(operations) != "gputime"])
  groups <- take_rows(operations, !duplicated(group))
  groups$count <- sample_counts(
    sum_by(operations$gputime, group, nrow(groups)) * 1000 / interval_ns,
    groups$name
  )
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

# Remainders are carried on, kernel by kernel, so each kernel's total is right to within a sample.
sample_counts <- function(exact, kernel) {
  in_order <- order(match(kernel, kernel))
  replace(exact, in_order, diff(c(0, round(cumsum(exact[in_order])))))
}

# Each operation's line of `text`, the `files` that those number, and the `order` that puts callers'
# callees together. A range stands in for a stack that is not known.
rprof_stacks <- function(x, operations) {
  tree <- line_tree(table_of(x, "stacks"))
  nodes <- tree$nodes
  files <- unique(nodes$srcfile[!is.na(nodes$srcline)])
  words <- ifelse(
    is.na(nodes$srcline),
    rprof_names(nodes$name),
    sprintf("%d#%d ", match(nodes$srcfile, files), nodes$srcline)
  )
  inner_first <- tree_paths(as.character(words), nodes$parent, "", is_inner_first = TRUE)
  outer_first <- tree_paths(as.character(words), nodes$parent, "")

  node <- tree$of_frame[rows_in(x, "stacks", operations)]
  or_range <- function(text) ifelse(is.na(node), rprof_names(operations$range), text[node])
  kernel <- rprof_names(replace(as.character(operations$name), is.na(operations$name), "(unknown)"))
  libcall <- rprof_names(operations$libcall)
  list(
    text = paste0(kernel, libcall, or_range(inner_first)),
    files = files,
    order = order(or_range(outer_first), libcall, kernel, method = "radix")
  )
}

# The format has no escapes. summaryRprof() splits at spaces, and profvis ends a name at a quote and
# takes some for references or NA. So such characters become others that look like them.
rprof_names <- function(names) {
  text <- chartr(" \"\\", "\u00a0\uff02\uff3c", show_controls(as_utf8(names)))
  text <- sub("^(|NA|,?[0-9]+#[0-9]+)$", "\\1\u00a0", as_utf8(text))
  ifelse(is.na(names), "", paste0("\"", text, "\" "))
}

show_controls <- function(text) {
  chartr(intToUtf8(1:31), intToUtf8(0x2400 + 1:31), text)
}
