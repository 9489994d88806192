# R's lane as a flame chart.

# What a flame chart adds to a stack while R is not running it.
flame_tips <- c(gc = "<GC>", blocked = "<blocked>", profiler = "<profiler>")

# Makes timeline_lanes()'s spans of R, in nanoseconds, into a slice for each stay in each frame.
# Returns `slices`, outermost first, and the `nodes` that are their `record`.
flame_slices <- function(spans, stacks) {
  tree <- line_tree(stacks)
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
