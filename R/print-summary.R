#' @rdname summary.CUDAProfileInfo
#' @export
print.CUDAProfileSummaryInfo <- function(x, ...) {
  if (is_intact_summary(x)) {
    writeLines(format(x, ...))
  } else {
    print(as.data.frame(x), ...)
  }
  invisible(x)
}

#' @rdname summary.CUDAProfileInfo
#' @export
format.CUDAProfileSummaryInfo <- function(x, n = 20, width = cli::console_width(), ...) {
  if (!is_intact_summary(x)) {
    return(format(as.data.frame(x), ...))
  }
  if (nrow(x) == 0) {
    return("No GPU operations to summarise.")
  }
  rows <- first_rows(x, n)
  cells <- if ("depth" %in% names(rows)) {
    call_cells(rows)
  } else {
    c(group_cells(rows), figure_cells(rows))
  }
  fit <- if (names(cells)[1] == "name") fit_kernel_names else trim_text
  c(format_table(cells, names(cells)[1], width, fit), format_hidden_rows(nrow(x), nrow(rows)))
}

# A line's code needs the room more than its operations' spread does.
figure_cells <- function(rows) {
  totals <- list(
    calls = format_count(rows$numCalls),
    gputime = format_time(rows$gputime),
    share = format_share(rows$share)
  )
  if ("waittime" %in% names(rows)) {
    return(c(totals, list(waittime = format_time(rows$waittime))))
  }
  c(
    totals,
    lapply(rows[c("mean", "min", "max")], format_time),
    list(throughput = format_throughput(rows$throughput))
  )
}

# A summary with columns added or taken away prints as the data frame that it is.
is_intact_summary <- function(x) {
  figures <- c("numCalls", "gputime", "share", "mean", "min", "max", "throughput")
  layouts <- lapply(summary_keys, c, figures)
  layouts$method <- c(layouts$method, "name", "kind")
  layouts[c("line", "function")] <- lapply(layouts[c("line", "function")], c, "waittime")
  layouts$call <- c("call", "numCalls", "gputime", "selftime", "share", "name", "depth")
  any(vapply(layouts, identical, NA, names(x)))
}

group_cells <- function(rows) {
  if ("name" %in% names(rows)) {
    return(list(name = as.character(rows$name)))
  }
  if ("waittime" %in% names(rows)) {
    return(list(where = place_labels(rows)))
  }
  keys <- rows[seq_len(match("numCalls", names(rows)) - 1)]
  if (ncol(keys) > 1 && nlevels(keys$run) == 1) {
    keys$run <- NULL
  } else if (nlevels(keys$run) > 1) {
    # Other prints speak of a run by its number.
    keys$run <- paste0(as.integer(keys$run), ": ", keys$run)
  }
  lapply(keys, function(key) ifelse(is.na(key), "(none)", as.character(key)))
}

call_cells <- function(rows) {
  list(
    call = paste0(
      strrep("  ", pmin(rows$depth, 12L)),
      ifelse(is.na(rows$name), "(top level)", rows$name)
    ),
    calls = format_count(rows$numCalls),
    total = format_time(rows$gputime),
    self = format_time(rows$selftime),
    share = format_share(rows$share)
  )
}

# For a table's column. A template's arguments say more than its own name does, so that is cut first.
fit_kernel_names <- function(names, width) {
  fewest_letters <- 4
  if (all(cli::ansi_nchar(names, "width") <= width)) {
    return(names)
  }
  map_distinct(short_names(names), function(names) {
    stem <- sub("<.*", "", names)
    arguments <- substring(names, nchar(stem) + 1)
    room <- pmax(width - cli::ansi_nchar(arguments, "width"), fewest_letters)
    trim_text(paste0(mapply(trim_text, stem, room), arguments), width)
  })
}
