plot_summary <- function(x, by, n, main) {
  rows <- summary(x, by = by)
  if (nlevels(rows[["run"]]) > 1) {
    rows$run <- sub("^run ", "", run_labels(x))[match(rows$run, table_of(x, "runs")$run)]
  }
  api <- if (nrow(x) == 0 && by == "method") table_of(x, "api")
  api <- take_rows(api, api$run %in% shown_runs(x))
  if (any(api[["cputime"]] > 0, na.rm = TRUE)) {
    draw_bars(api_bars(api), n, "No GPU operations: host time by CUDA call", main)
  } else {
    draw_summary(rows, n, main)
  }
}

draw_summary <- function(rows, n, main) {
  if (sum(rows$numCalls) == 0) {
    return(draw_nothing("No GPU operations to show.", main))
  }
  bars <- summary_bars(rows)
  draw_bars(bars, n, bars$title, main)
}

# A log of counters alone has no times, so its bars count launches.
summary_bars <- function(rows) {
  rows <- as.data.frame(rows)
  rows <- take_rows(rows, rows$numCalls > 0)
  is_timed <- any(!is.na(rows$gputime))
  is_by_method <- "kind" %in% names(rows)
  is_by_call <- "call" %in% names(rows)
  category <- if (is_by_method) operation_categories(rows) else category_codes("kernel")
  labels <- if (is_by_method) short_names(rows$name) else group_labels(rows)
  amount <- if (is_timed) rows$gputime else rows$numCalls
  list(
    values = bar_values(amount, seq_len(nrow(rows)), category),
    labels = labels,
    figures = if (is_timed) {
      time_figures(amount, rows$share, rows$numCalls)
    } else {
      format_count(amount)
    },
    ticks = if (!is_timed) whole_ticks,
    legend = if (!is_by_method) category_legend(NULL),
    tail = if (is_by_call) {
      1
    } else if (is_by_method) {
      name_tails(labels)
    },
    title = if (!is_timed) {
      "Operations, of which the log has no times"
    } else if (is_by_call) {
      "GPU time of each call, with its callees"
    } else {
      paste("GPU time of", count_of(sum(as.double(rows$numCalls)), "operation"))
    }
  )
}

group_labels <- function(rows) {
  cells <- if ("call" %in% names(rows)) list(where = place_labels(rows, Inf)) else group_cells(rows)
  titles <- c(run = "run ", device = "device ", streamid = "stream ")[names(cells)]
  do.call(paste, c(unname(Map(paste0, replace(titles, is.na(titles), ""), cells)), sep = ", "))
}

time_figures <- function(times, shares, counts = NULL) {
  counts <- if (is.null(counts)) "" else paste0(", ", format_count(counts), "\u00d7")
  shares <- ifelse(is.na(shares), "", paste0(", ", format_share(shares)))
  ifelse(is.na(times), "no time", paste0(format_time(times), shares, counts))
}

api_bars <- function(api) {
  bar <- group_numbers(api["name"])
  values <- bar_values(api$cputime, bar, category_codes("api"))
  times <- rowSums(values)
  list(
    values = values,
    labels = api$name[!duplicated(bar)],
    figures = time_figures(times, times / sum(times), sum_by(launch_counts(api), bar, max(bar)))
  )
}
