# R's stacks as the exports show them: the calls of call_tree(), with the user's lines between them.

# Returns `nodes`, a tree with `parent`, `depth` and `name`, and the node of each frame, `of_frame`.
# A line has its `code`, and its `srcfile` and `srcline` if it is numbered. It is never below another.
frame_tree <- function(stacks) {
  stacks <- stacks %||% take_rows(host_table_columns$stacks, integer())
  is_text <- vapply(stacks, is.character, NA)
  stacks[is_text] <- lapply(stacks[is_text], as_utf8)
  n <- nrow(stacks)
  frames <- seq_len(n)
  calls <- call_tree(stacks)
  call <- calls$of_frame
  places <- new_frame(user_locations(stacks, frames))

  # Of what leads up to profileCUDA(), only the innermost line is shown.
  caller <- parent_rows(stacks)
  is_placed <- !is.na(places$code) | !is.na(places$srcline)
  has_line <- is_placed & (!is.na(stacks$line) | is.na(call))
  has_call <- !is.na(call) & !(call == call[caller]) %in% TRUE
  caller[is.na(call)] <- NA

  # Frame i offers node i for its call, and node n + i for its line.
  above <- c(n + caller, frames)
  is_call <- c(has_call, logical(n))
  is_shown <- c(has_call, has_line)
  parent <- c(
    innermost_rows(above, is_shown)[above[frames]],
    innermost_rows(above, is_call)[frames]
  )
  nodes <- stack_frames(list(
    new_frame(list(name = calls$name[call])),
    with_columns(places[c("srcfile", "srcline", "code")], list(name = place_labels(places)))
  ))
  in_order <- as.vector(rbind(frames, n + frames))
  tree <- merge_alike(nodes, parent, in_order[is_shown[in_order]])
  list(nodes = tree$nodes, of_frame = tree$merged[innermost_rows(above, is_shown)[n + frames]])
}

# Keeps `rows` of a tree, which have parents first, and makes one node of those alike in one place.
merge_alike <- function(nodes, parent, rows) {
  sort <- group_numbers(nodes)
  path <- rep(NA_character_, nrow(nodes))
  depth <- integer(nrow(nodes))
  for (i in rows) {
    path[i] <- paste(path[parent[i]], sort[i])
    depth[i] <- sum(depth[parent[i]], 1L, na.rm = TRUE)
  }
  kept <- rows[!duplicated(path[rows])]
  merged <- match(path, path[kept])
  nodes <- with_columns(
    take_rows(nodes, kept),
    list(parent = merged[parent[kept]], depth = depth[kept])
  )
  list(nodes = nodes, merged = merged)
}

# What a flame chart adds to a stack while R is not running it.
flame_tips <- c(gc = "<GC>", blocked = "<blocked>", profiler = "<profiler>")

# Makes timeline_lanes()'s spans of R, in nanoseconds, into a slice for each stay in each frame.
# Returns `slices`, outermost first, and the `nodes` that are their `record`.
flame_slices <- function(spans, stacks) {
  tree <- frame_tree(stacks)
  spans <- take_rows(spans, order(spans$lane, spans$start, method = "radix"))
  spans$record <- tree$of_frame[spans$stack]
  tip <- unname(flame_tips[as.character(spans$category)])
  # The sampler's brief stops would cut a collection into slivers.
  is_gc <- tip %in% flame_tips[["gc"]]
  in_gc <- c(FALSE, is_gc)[seq_along(tip)] & c(is_gc[-1], FALSE) & tip %in% flame_tips[["profiler"]]
  tip[in_gc] <- flame_tips[["gc"]]
  tipped <- which(!is.na(tip))
  tips <- new_frame(list(name = tip[tipped], parent = spans$record[tipped]))
  tip_node <- group_numbers(tips)
  spans$record[tipped] <- nrow(tree$nodes) + tip_node
  tips <- take_rows(tips, !duplicated(tip_node))
  tips$depth <- pmax(0L, tree$nodes$depth[tips$parent], na.rm = TRUE) + 1L
  nodes <- stack_frames(list(tree$nodes, tips))

  # Nested frames share their ends. In eighths of a microsecond, a viewer's sums of doubles are exact.
  spans <- spans[c("lane", "start", "end", "record")]
  spans[c("start", "end")] <- lapply(spans[c("start", "end")], function(ns) 125 * round(ns / 125))
  spans <- take_rows(spans, spans$end > spans$start)
  levels <- list(take_rows(spans, integer()))
  for (depth in rev(seq_len(max(0L, nodes$depth)))) {
    spans <- take_rows(spans, !is.na(spans$record))
    spans <- join_neighbours(spans, spans$lane * 2^32 + spans$record)
    here <- which(nodes$depth[spans$record] == depth)
    levels <- c(list(take_rows(spans, here)), levels)
    spans$record[here] <- nodes$parent[spans$record[here]]
  }
  slices <- stack_frames(levels)
  list(slices = with_columns(slices, list(label = nodes$name[slices$record])), nodes = nodes)
}
