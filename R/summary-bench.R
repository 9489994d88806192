# The shape of cudaBench()'s result, and what its views ask of it.

bench_columns <- c(
  c("gputime", "walltime", "gpunoise", "wallnoise"),
  c("ratio", "lower", "upper", "verdict", "iterations", "samples")
)

# Its ratios mean nothing without the one row that they are taken against.
is_intact_bench <- function(x) {
  !is.null(attr(x, "by")) &&
    identical(names(x)[1], "expression") &&
    identical(utils::tail(names(x), length(bench_columns)), bench_columns) &&
    sum(x$verdict %in% "fastest") == 1 &&
    !anyNA(x$verdict)
}

# The columns `expression` and the grid's.
bench_keys <- function(x) {
  as.data.frame(x)[setdiff(names(x), bench_columns)]
}

# Such as "tiled with size = 256".
case_labels <- function(keys) {
  settings <- Map(paste, names(keys)[-1], "=", lapply(keys[-1], format_grid_values))
  if (length(settings) == 0) {
    return(keys$expression)
  }
  settings <- do.call(paste, c(unname(settings), sep = ", "))
  if (length(unique(keys$expression)) == 1) settings else paste(keys$expression, "with", settings)
}

format_grid_values <- function(values) {
  format_one <- function(value) {
    if (is.atomic(value) && length(value) %in% 1:3) {
      paste(format(value, trim = TRUE, scientific = 6, decimal.mark = "."), collapse = "x")
    } else {
      sprintf("<%s>", class(value)[1])
    }
  }
  given <- names(values) %||% character(length(values))
  ifelse(nzchar(given), given, vapply(values, format_one, "", USE.NAMES = FALSE))
}

largest_noise <- function(figures) {
  max(figures$gpunoise, figures$wallnoise, figures$upper / figures$ratio - 1, 0, na.rm = TRUE)
}

is_settled <- function(figures, noise) {
  largest_noise(figures) <= noise
}
