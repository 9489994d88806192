# The summaries of `nsys stats`, as text or CSV. A table is told by its columns, as titles vary.

nsys_title <- paste(
  "^Processing \\[.*\\] with \\[",
  "Executing '\\w+' stats report",
  "^ *\\*\\* .*\\(\\w+\\):\\W*$",
  "^(CUDA|NVTX|Operating System|OpenACC|OpenMP|Vulkan|MPI)[\\w /-]* Statistics( \\(.*\\))?:?\\W*$",
  sep = "|"
)

# The header of a table that is not read: several names, one with a unit, and no number.
other_nsys_header <- paste0(
  "^(?!.*(?:[,;\t|]|(?<! )  ) *+[-\\d])(?=(?>.*?[^ ,;\t|](?:[,;\t]|  | ?\\|)){3})",
  "(?:\\W*Start ?\\((?:[mun]?s|n?sec)\\)|[A-Z][^\"]* \\((?:[mun]?s|sec|MB)\\)[,;\t])"
)

read_nsys_title <- function(section, scan) {
  is_wanted <- matches("CUDA|gpukern|gpumem|gputrace", section$text[1])
  if (is_wanted && identical(scan$run$tool, "Nsight Systems")) {
    note_cut_if_last(section, scan)
  }
  NULL
}

read_other_nsys_table <- function(section, scan) {
  scan$why_no_table <- paste(
    "With nsys stats, ask for --report cuda_gpu_trace or cuda_gpu_kern_sum,",
    "or give the .sqlite file that it made."
  )
  NULL
}

# NULL if the file ends at the header.
nsys_table <- function(section, scan) {
  separator <- separator_of(section$text[1])
  if (!is.na(separator)) {
    delimited_table(section, scan, separator)
  } else if (is_rule(section$text[2]) && !section$line[2] %in% scan$unended_line) {
    ruled_table(section, scan)
  } else if (!note_cut_if_last(section, scan)) {
    cause <- "This table has no rule of dashes under its header."
    stop_rcuda("parse", cause, "Use the file as nsys stats wrote it.", line = section$line[1])
  }
}

# nsys follows any locale, and some of those group digits in fours.
nsys_notation <- list(style = "decimals", longest_group = 4L)

read_nsys_summary <- function(section, scan) {
  table <- nsys_table(section, scan)
  if (is.null(table) || has_column(table, "range|source") || !has_column(table, "name|operation")) {
    return(read_other_nsys_table(section, scan))
  }
  columns <- list(
    share = column("share", "share", TRUE),
    time = column("total time", "time", TRUE, "ns"),
    numCalls = column("instances|(num )?calls|count|operations", "count", TRUE),
    mean = column(
      "avg|average",
      "time",
      unit = if (has_column(table, "average")) "nsecond" else ""
    ),
    mintime = column("min(imum)?", "time", unit = "ns"),
    maxtime = column("max(imum)?", "time", unit = "ns"),
    grid = column("gridxyz", "text"),
    block = column("blockxyz", "text"),
    category = column("category", "text"),
    name = column("name|operation", "name", TRUE)
  )
  rows <- as_operations(read_rows(table, columns, scan, nsys_notation))
  nsys_summary_listings(table, rows) %||% read_other_nsys_table(section, scan)
}

# The operating system's calls, OpenACC's and others have tables of the same shapes, and give NULL.
nsys_summary_listings <- function(table, rows) {
  is_call <- toupper(rows[["category"]]) == "CUDA_API"
  rows$category <- NULL
  if (has_column(table, "category")) {
    operations <- take_rows(rows, !is_call)
    c(
      list(summary_listing(paste("combined", any(is_call)), operations, 3 + any(is_call))),
      if (any(is_call)) list(summary_listing("combined calls", take_rows(rows, is_call), 3, "api"))
    )
  } else if (has_column(table, "instances")) {
    kernels <- with_columns(rows, list(kind = "kernel"))
    by_shape <- has_column(table, "gridxyz|blockxyz")
    listing <- summary_listing(if (by_shape) "kernels by shape" else "kernels", kernels)
    list(c(listing, if (by_shape) list(replaces = "kernels")))
  } else if (has_column(table, "count|operations")) {
    kinds <- kinds_by_name(rows$name)
    if (all(kinds %in% c("memcpy", "memset"))) {
      list(summary_listing("copies", with_columns(rows, list(kind = kinds))))
    }
  } else if (nrow(rows) == 0 || mean(grepl("^_*cu(da)?[A-Z]\\w*$", rows$name)) > 0.5) {
    list(summary_listing("call summary", rows, table = "api"))
  }
}

read_nsys_sizes <- function(section, scan) {
  table <- nsys_table(section, scan)
  if (is.null(table)) {
    return(NULL)
  }
  columns <- list(
    memtransfersize = column("total", "size", TRUE, "KiB"),
    numCalls = column("count|operations", "count", TRUE),
    method = column("operation|name", "name", TRUE)
  )
  rows <- read_rows(table, columns, scan, nsys_notation)
  sizes <- new_table(list(method = rows$method, memtransfersize = round(rows$memtransfersize)))
  list(list(title = "sizes", table = "sizes", rank = 1, rows = sizes))
}
