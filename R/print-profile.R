#' @rdname CUDAProfileInfo
#' @export
print.CUDAProfileInfo <- function(x, ...) {
  writeLines(format(x, ...))
  invisible(x)
}

#' @rdname CUDAProfileInfo
#' @export
format.CUDAProfileInfo <- function(x, n = 20, width = cli::console_width(), ...) {
  check_number(width, "a number of characters", is_whole)
  shown <- first_rows(x, n)
  is_whole <- is_whole_profile(x)
  timelines <- if (nrow(x) > 0 && "stack" %in% names(x) && has_timeline(x)) run_timelines(x)
  sentences <- c(
    headline(x, is_whole),
    if (is_whole) c(process_note(table_of(x, "runs")), device_lines(x), memory_notes(x)),
    caveats(x, is_whole)
  )
  c(
    format_sentences(sentences, width),
    if (nrow(shown) > 0) {
      c("", format_table(operation_cells(shown), "name", width, fit_kernel_names))
    },
    format_hidden_rows(nrow(x), nrow(shown)),
    format_sentences(added_columns_note(x), width),
    if (!is.null(timelines)) c(call_section(x, width), idle_section(x, timelines, width)),
    if (nrow(x) > 0) format_top_finding(advice_findings(x, timelines, wants_rows = FALSE), width)
  )
}

# Counters, and the user's own.
added_columns_note <- function(x) {
  added <- setdiff(names(x), c(usual_columns(), summary_columns))
  if (nrow(x) > 0 && length(added) > 0) {
    sprintf(
      "as.data.frame(x) also shows %s.",
      trim_text(toString(encodeString(added)), 120)
    )
  }
}

headline <- function(x, is_whole) {
  runs <- table_of(x, "runs")
  n_launches <- sum(as.double(launch_counts(x)))
  operations <- if (nrow(x) == 0) {
    "no operations"
  } else if (n_launches == nrow(x)) {
    count_of(nrow(x), "operation")
  } else {
    paste(count_of(n_launches, "operation"), "summed in", count_of(nrow(x), "row"))
  }
  gputime <- if (!all(is.na(x$gputime))) {
    sprintf(", %s on the GPU", format_time(sum(x$gputime, na.rm = TRUE)))
  }
  if (!is_whole) {
    return(paste0(
      if (nrow(x) > sum(runs$operations)) {
        "A GPU profile with repeats: "
      } else {
        "Part of a GPU profile: "
      },
      operations,
      " (of ",
      format_count(sum(runs$operations)),
      ")",
      gputime,
      "."
    ))
  }
  walltime <- elapsed_time(x)
  paste0(
    "GPU profile: ",
    operations,
    if (nrow(runs) > 1) sprintf(" from %d runs", nrow(runs)),
    if (is.na(walltime)) gputime else sprintf(" in %s of wall time", format_time(walltime)),
    "."
  )
}

# Says which run is which, where that is known.
process_note <- function(runs) {
  roles <- sub(" .*", "", runs[["process"]])
  plurals <- c(caller = "callers", worker = "workers", fork = "forked children")
  singulars <- c(caller = "the caller", worker = "a worker", fork = "a forked child")
  numbers <- split(seq_along(roles), factor(roles, names(plurals)), drop = TRUE)
  clauses <- Map(numbers, names(numbers), f = function(runs, role) {
    if (length(runs) == 1) {
      sprintf("run %d is %s", runs, singulars[[role]])
    } else {
      sprintf("runs %s are %s", format_numbers(runs), plurals[[role]])
    }
  })
  if (length(clauses) > 0) sub("^r", "R", paste0(paste(clauses, collapse = "; "), "."))
}

device_lines <- function(x) {
  most_lines <- 8L
  trust <- run_trust(x)
  gpus <- gpu_loads(x)
  lines <- vapply(seq_len(min(nrow(gpus), most_lines)), FUN.VALUE = "", function(i) {
    runs <- gpus$runs[[i]]
    paste0(
      device_label(runs, gpus$device[i], nrow(trust)),
      if (!is.na(gpus$name[i])) sprintf(" (%s)", encodeString(gpus$name[i])),
      if (is.na(gpus$busy[i])) {
        ": the log has no start times."
      } else if (any(trust$is_replayed[runs])) {
        sprintf(" was busy for %s, not counting replays.", format_time(gpus$busy[i]))
      } else if (is.na(gpus$share[i])) {
        sprintf(" was busy for %s.", format_time(gpus$busy[i]))
      } else if (any(trust$lacks_records[runs])) {
        sprintf(" was busy for at least %s.", format_time(gpus$busy[i]))
      } else {
        sprintf(
          " was busy for %s, %s of it.",
          format_time(gpus$busy[i]),
          format_share(gpus$share[i])
        )
      }
    )
  })
  c(
    sub("^Device: t", "T", lines),
    if (nrow(gpus) > most_lines) "For the rest, see summary(x, by = \"device\")."
  )
}

operation_cells <- function(rows) {
  column <- function(name) rows[[name]] %||% rep(NA_real_, nrow(rows))
  shape <- function(prefix) {
    sizes <- lapply(paste0(prefix, c("X", "Y", "Z")), column)
    text <- gsub("(x1|xNA)+$", "", do.call(paste, c(sizes, sep = "x")))
    ifelse(is.na(sizes[[1]]), "", text)
  }
  list(
    start = format_time(rows$start),
    calls = if (is.numeric(rows[["numCalls"]])) {
      format_count(rows$numCalls)
    } else {
      character(nrow(rows))
    },
    gputime = format_time(rows$gputime),
    name = ifelse(is.na(rows$name), "", as.character(rows$name)),
    size = format_bytes(column("memtransfersize")),
    grid = shape("gridsize"),
    block = shape("threadblocksize"),
    regs = format_count(column("regperthread")),
    occupancy = format_share(rows$occupancy, 0L)
  )
}
