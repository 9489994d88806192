#' @export
print.CUDAIdleTime <- function(x, n = 20, width = cli::console_width(), ...) {
  if (
    nrow(x) == 0 ||
      !identical(utils::tail(names(x), 5), c("cause", "idletime", "share", "run", "device"))
  ) {
    return(NextMethod())
  }
  rows <- first_rows(x, n)
  writeLines(c(format_idle_times(rows, width), format_hidden_rows(nrow(x), nrow(rows))))
  invisible(x)
}

format_idle_times <- function(rows, width) {
  where <- place_labels(rows, width - 32)
  cells <- c(
    if (nlevels(rows$run) > 1) list(run = format_count(as.integer(rows$run))),
    if (length(unique(rows$device)) > 1) list(device = format_count(rows$device)),
    list(
      idletime = format_time(rows$idletime),
      share = format_share(rows$share),
      cause = as.character(rows$cause)
    ),
    if (!is.null(where)) list(where = where)
  )
  format_table(cells, names(cells)[length(cells)], width)
}
