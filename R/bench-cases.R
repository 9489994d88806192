# A case is one expression at one point of the grid.

named_expressions <- function(expressions) {
  code <- vapply(expressions, function(code) gsub("\\s+", " ", deparse1(code)), "")
  if (length(code) == 0 || !all(nzchar(code))) {
    stop_rcuda(
      "argument",
      "An expression to time is missing.",
      "Give one or more, as in cudaBench(old = f(x), new = g(x))."
    )
  }
  given <- names(expressions) %||% character(length(code))
  structure(expressions, names = make.unique(ifelse(nzchar(given), given, code), " #"))
}

# A table with a row for each point. With no grid there is one point, which has no parameters.
as_grid_points <- function(grid) {
  if (is.null(grid)) {
    return(new_table(list(), 1L))
  }
  check_grid(grid)
  columns <- lapply(grid, unfactor)
  if (!is.data.frame(grid)) {
    columns <- Map(`[`, columns, expand.grid(lapply(columns, seq_along)))
  }
  new_table(columns)
}

check_grid <- function(grid) {
  is_column <- function(x) (is.atomic(x) || is.list(x)) && is.null(dim(x)) && length(x) > 0
  n_names <- length(setdiff(names(grid), c("", NA)))
  if (!is.list(grid) || n_names < max(length(grid), 1) || !all(vapply(grid, is_column, NA))) {
    stop_argument("grid", "a data frame, or a list of vectors with a different name for each", grid)
  }
  taken <- intersect(names(grid), c("expression", bench_columns))
  if (length(taken) > 0) {
    stop_rcuda(
      "argument",
      sprintf("`grid` has a parameter %s, which is a column of the result.", quoted(taken[1])),
      "Give it another name."
    )
  }
}

# Returns each case's `keys`, and a function to `run` it.
bench_cases <- function(expressions, points, caller) {
  expression <- rep(seq_along(expressions), nrow(points))
  point <- rep(seq_len(nrow(points)), each = length(expressions))
  as_runner <- function(expression, point) {
    parameters <- list2env(lapply(points, `[[`, point), parent = caller)
    as.function(unname(expressions[expression]), parameters)
  }
  keys <- c(list(expression = names(expressions)[expression]), take_rows(points, point))
  list(keys = new_table(keys), run = Map(as_runner, expression, point))
}

# Runs each case once, checks its value against the first, and returns which can run.
try_cases <- function(cases, check, has_grid) {
  labels <- case_labels(cases$keys)
  refusals <- vector("list", length(labels))
  first <- NULL
  for (i in seq_along(labels)) {
    outcome <- run_once(cases$run[[i]], has_grid)
    refusals[i] <- list(outcome[["refusal"]])
    if (is.null(refusals[[i]]) && !isFALSE(check)) {
      # Read now, as the next case may write to the same array.
      result <- list(value = contents_of(outcome$value), label = labels[i])
      if (is.null(first)) first <- result else check_agreement(first, result, check)
    }
  }
  warn_of_refusals(refusals, labels)
  lengths(refusals) == 0
}

# Returns the `value`, or the driver's `refusal` of a grid's point.
run_once <- function(run, has_grid) {
  outcome <- withRestarts(
    withCallingHandlers(list(value = run()), rcuda_driver = function(error) {
      if (has_grid && isFALSE(error$restart)) invokeRestart("leave_out", error)
    }),
    leave_out = function(error) list(refusal = error)
  )
  cudaDeviceSynchronize()
  outcome
}

warn_of_refusals <- function(refusals, labels) {
  refused <- which(lengths(refusals) > 0)
  if (length(refused) == length(refusals)) {
    stop(refusals[[1]])
  }
  if (length(refused) > 0) {
    cause <- "Left out %s that could not run, starting at %s."
    cause <- sprintf(cause, count_of(length(refused), "row"), quoted(labels[refused[1]]))
    warn_rcuda("driver", cause, conditionMessage(refusals[[refused[1]]]))
  }
}
