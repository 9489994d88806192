# Questions to table `stacks`, a tree of frames in which a stack is its innermost frame.

# The rows of `stacks` for these stacks of these runs. While one run is being read there is no `run`.
stack_rows <- function(stacks, stack, run = NULL) {
  key <- function(run, stack) if (is.null(run)) stack else as.integer(run) * 2^32 + stack
  if (!is.null(run)) {
    run <- factor(run, levels(stacks$run))
  }
  match(key(run, stack), key(stacks[["run"]], stacks$stack), incomparables = NA)
}

# A frame is written after its parent, so anything else is damage, and might be a cycle.
parent_rows <- function(stacks) {
  parent <- stack_rows(stacks, stacks$parent, stacks[["run"]])
  # A forked worker's stack goes on into the call that made the cluster, long ago.
  is_work_loop <- stacks$package %in% "parallel" & stacks$name %in% "workLoop"
  replace(parent, which(parent >= seq_along(parent) | is_work_loop), NA)
}

# For each frame, the row of the innermost one, itself included, where `is_wanted`.
innermost_rows <- function(parent, is_wanted) {
  rows <- seq_along(parent)
  while (length(unsettled <- which(!is_wanted[rows])) > 0) {
    rows[unsettled] <- parent[rows[unsettled]]
  }
  rows
}

# The user's innermost line and function for each of `rows`. `site` tells apart lines that have no number.
user_locations <- function(stacks, rows) {
  parent <- parent_rows(stacks)
  # knitr parses each chunk alone, so its line numbers are not the document's.
  is_knitting <- stacks$package %in% "knitr"
  at <- innermost_rows(parent, !is.na(stacks$line) | is_knitting)
  is_in_chunk <- stacks$file %in% "<text>" & !is.na(innermost_rows(parent, is_knitting))
  is_users <- !is.na(stacks$name) & is.na(stacks$package)
  # A script's top level is in no function, whichever one ran the script.
  runs_script <- !is.na(stacks$package) & stacks$name %in% c("source", "sys.source", "knit")
  within <- innermost_rows(parent, is_users | runs_script)
  is_numbered <- !stacks$file %in% block_file & !is_in_chunk
  srcfile <- replace(sub("^$", "<console>", stacks$file), !is_numbered, NA)
  list(
    srcfile = srcfile[at][rows],
    srcline = replace(stacks$line, !is_numbered, NA)[at][rows],
    code = stacks$code[at][rows],
    rfunction = replace(stacks$name, runs_script, NA)[within][rows],
    site = group_numbers(stacks[c("file", "line", "code")])[at][rows]
  )
}

# Frames that only pass control on.
plumbing_functions <- c(
  "eval",
  "evalq",
  "eval.parent",
  "withVisible",
  "source",
  "sys.source",
  "local",
  "force",
  "do.call",
  "try",
  "tryCatch",
  "tryCatchList",
  "tryCatchOne",
  "doTryCatch",
  "withCallingHandlers",
  "withRestarts",
  "withOneRestart",
  "doWithOneRestart",
  "suppressWarnings",
  "suppressMessages"
)

# Whether each frame is part of the way in which a worker is given its tasks.
is_worker_plumbing <- function(stacks, parent) {
  packages <- c("parallel", "parallelly", "future", "mirai", "nanonext")
  is_base <- stacks$package %in% "base"
  is_inside <- stacks$package[innermost_rows(parent, !is_base)] %in% packages
  entries <- c(
    setdiff(getNamespaceExports("parallel"), c("recvData", "sendData")),
    "future",
    "value"
  )
  is_inside & (is_base | !stacks$name %in% entries)
}

# Merges frames that differ only by line into a tree of calls. Returns each call's `name` and
# `parent`, and the call of each frame. What leads up to profileCUDA() is left out.
call_tree <- function(stacks) {
  parent <- parent_rows(stacks)
  is_ours <- stacks$package %in% "RCUDA"
  is_root <- is_ours & stacks$name %in% "profileCUDA"
  is_base <- stacks$package %in% "base"
  runs_users_code <- is_ours & stacks$name %in% c("profileCUDA", "cudaRange")
  is_export <- is_ours & stacks$name %in% getNamespaceExports("RCUDA") & !runs_users_code
  is_our_inside <- (is_ours & !runs_users_code)[innermost_rows(parent, !is_base)] %in%
    TRUE &
    !is_export
  is_shown <- !(is.na(stacks$name) |
    runs_users_code |
    is_our_inside |
    is_worker_plumbing(stacks, parent) |
    (is_base & stacks$name %in% plumbing_functions))
  label <- ifelse(
    is.na(stacks$package) | is_ours,
    stacks$name,
    paste0(stacks$package, "::", stacks$name)
  )

  path <- rep(NA_character_, nrow(stacks))
  above <- path
  for (i in which(!is_root)) {
    above[i] <- path[parent[i]]
    path[i] <- if (!is_shown[i]) {
      above[i]
    } else if (is.na(above[i])) {
      label[i]
    } else {
      paste(above[i], ">", label[i])
    }
  }
  first <- which(is_shown & !duplicated(replace(path, !is_shown, NA)))
  list(
    path = path[first],
    name = label[first],
    parent = match(above[first], path[first]),
    of_frame = match(path, path[first])
  )
}

# Adds each call's amount to those of all its callers.
with_callees <- function(tree, self) {
  for (i in rev(which(!is.na(tree$parent)))) {
    self[tree$parent[i]] <- self[tree$parent[i]] + self[i]
  }
  self
}

# The call of each of `rows`, where a call with under 1 % of the weight counts as part of its caller.
calls_that_matter <- function(tree, rows, weights) {
  calls <- tree$of_frame[rows]
  total <- with_callees(tree, sum_by(weights, calls, length(tree$path)))
  matters <- total >= sum(weights, na.rm = TRUE) / 100 | is.na(tree$parent)
  innermost_rows(tree$parent, matters)[calls]
}

require_stacks <- function(x) {
  side_tables(x)[["stacks"]] %||% stop_lacking("R stacks", "rstack")
}

block_file <- "<block>"
