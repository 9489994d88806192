test_that("every tool's name for a copy gives the same route and direction", {
  names <- list(
    HtoD = c("memcpyHtoD", "memcpyHtoDasync", "[CUDA memcpy Host-to-Device]", "CopyHostToDevice"),
    DtoH = c(
      "[CUDA memcpy DtoH]",
      "Memcpy DtoH (Device -> Pageable)",
      "[Unified Memory Memcpy DtoH]"
    ),
    HtoA = c("memcpyHtoA", "[CUDA memcpy Host-to-Array]"),
    AtoH = "memcpyAtoH",
    PtoP = "[CUDA memcpy Peer-to-Peer]",
    HtoH = "memcpyHtoH"
  )
  methods <- unlist(names, use.names = FALSE)
  expect_equal(copy_routes(methods), rep(names(names), lengths(names)))
  expect_equal(copy_directions(methods), rep(c(1, 2, 1, 2, 3, NA), lengths(names)))
  expect_equal(copy_routes(c("memcopy", "photodiode", NA)), rep(NA_character_, 3))
  expect_equal(copy_directions(c("memcopy", "memcopy", "memcpyHtoD"), c(2, 9, 2)), c(2, NA, 1))
})

test_that("the plot, the advice and a comparison agree on a copy to an array", {
  n <- 60
  copies <- function(method) {
    profile_of(list(
      start = 10 * seq_len(n),
      gputime = 2,
      kind = "memcpy",
      method = method,
      memtransfersize = 8
    ))
  }
  x <- copies("memcpyHtoA")
  expect_equal(unique(names(category_colours)[operation_categories(x)]), "to device")
  expect_equal(cudaAdvice(x)$rule, "small_copies")
  expect_equal(cudaCompare(x, copies("[CUDA memcpy Host-to-Array]"))$numCallsAfter, n)
})
