#' @rdname cudaBench
#' @export
print.CUDABench <- function(x, ...) {
  if (is_intact_bench(x)) {
    writeLines(format(x, ...))
  } else {
    print(as.data.frame(x), ...)
  }
  invisible(x)
}

#' @rdname cudaBench
#' @export
format.CUDABench <- function(x, n = 20, width = cli::console_width(), ...) {
  if (!is_intact_bench(x)) {
    return(format(as.data.frame(x), ...))
  }
  check_number(width, "a number of characters", is_whole)
  rows <- first_rows(x, n)
  c(
    format_sentences(bench_headline(x), width),
    if (nrow(rows) > 0) c("", format_table(bench_cells(rows), "expression", width)),
    format_hidden_rows(nrow(x), nrow(rows)),
    format_sentences(noise_sentence(x), width)
  )
}

bench_headline <- function(x) {
  labels <- quoted(trim_text(case_labels(bench_keys(x)), 60))
  by <- attr(x, "by")
  best <- which(x$verdict == "fastest")
  time <- paste(format_time(x[[by]][best]), "of", if (by == "gputime") "GPU time" else "wall time")
  others <- setdiff(order(x$ratio, na.last = NA), best)
  if (length(others) == 0) {
    return(sprintf("%s takes %s.", labels[best], time))
  }
  ties <- others[x$verdict[others] != "slower"]
  paste(
    sprintf("%s is fastest, at %s.", labels[best], time),
    if (length(ties) == 0) {
      sprintf("%s takes %s times as long.", labels[others[1]], format_ratio(x$ratio[others[1]]))
    } else {
      more <- if (length(ties) > 1) paste(" and", count_of(length(ties) - 1, "other")) else ""
      sprintf("%s%s cannot be told from it.", labels[ties[1]], more)
    }
  )
}

noise_sentence <- function(x) {
  aim <- attr(x, "noise")
  largest <- c(max(0, x$gpunoise, na.rm = TRUE), max(0, x$wallnoise, na.rm = TRUE))
  shares <- ifelse(largest > 1, "over 100%", paste("up to", format_share(largest, 2L)))
  noises <- paste(shares, "in", c("GPU time", "wall time"))[largest > 0]
  paste(
    sprintf("Each ran %s times.", format_count(max(x$iterations))),
    if (is_settled(x, aim)) {
      sprintf("Noise is under %s.", format_share(aim, 2L))
    } else {
      sprintf("Noise is %s. A longer `maxTime` may lower it.", paste(noises, collapse = " and "))
    }
  )
}

bench_cells <- function(rows) {
  is_compared <- rows$verdict != "fastest"
  c(
    list(expression = rows$expression),
    lapply(bench_keys(rows)[-1], format_grid_values),
    list(
      gputime = format_time(rows$gputime),
      walltime = format_time(rows$walltime),
      verdict = as.character(rows$verdict),
      ratio = format_ratio(rows$ratio),
      "99% interval" = ifelse(is_compared, format_interval(rows$lower, rows$upper), "")
    )
  )
}

# write.csv() would otherwise spill every sample into the file, unquoted.
#' @export
as.character.CUDABenchSamples <- function(x, ...) {
  sprintf("<%d runs>", vapply(x, NROW, 1L))
}

#' @export
format.CUDABenchSamples <- as.character.CUDABenchSamples

#' @export
`[.CUDABenchSamples` <- function(x, ...) {
  structure(unclass(x)[...], class = class(x))
}
