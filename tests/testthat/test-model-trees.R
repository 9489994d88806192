test_that("alike siblings merge, also across hidden nodes, but alike cousins do not", {
  nodes <- data.frame(name = c("a", "hidden", "f", "f", "b", "f", "hidden"))
  tree <- merge_tree(nodes, c(NA, 1, 2, 1, NA, 5, NA), nodes$name != "hidden")
  expect_equal(tree_paths(tree$nodes$name, tree$nodes$parent, "/"), c("a", "a/f", "b", "b/f"))
  expect_equal(tree$nodes$depth, c(1, 2, 1, 2))
  expect_equal(tree$of_row, c(1, 1, 2, 2, 3, 4, NA))
})

test_that("totals take in descendants, and the heaviest sibling's subtree comes first", {
  parent <- c(NA, 1L, NA, 3L, 3L, 4L)
  totals <- subtree_totals(c(1, 1, 0, 1, 5, 1), parent)
  expect_equal(totals, c(2, 1, 7, 2, 5, 1))
  expect_equal(depth_first(parent, totals), c(3, 5, 4, 6, 1, 2))
  expect_equal(tree_depths(c(NA, seq_len(999))), 1:1000)
})
