# The kinds of section that read_tables() finds in text.
#
# A section runs from a line that matches a format's `begins` to the next such line, and the first
# format that matches has the line. `read(section, scan)` gives a list of listings. A format may have:
#   words     as in log_formats(), if such a line shows that a file is a profiler's log
#   tool      the profiler, where the section shows it
#   is_trace  a long section may be read in pieces, each behind the same two heading lines
#   repeats   given the first line and a further match, says whether the section goes on
#   confirms  given the open section and the next line, says whether a match, which could be a
#             program's output, really ends the open table
section_formats <- function() {
  ncu <- function(read, start, ...) c(start, list(read = read, tool = "Nsight Compute", ...))
  nsys <- function(read, start, ...) c(start, list(read = read, tool = "Nsight Systems", ...))
  nvprof <- function(read, start, ...) c(start, list(read = read, tool = "nvprof", ...))
  message_words <- c("profiling", "result", "calls", "dependency", "device")
  ncu_launch <- list(begins = ncu_launch_end, words = c("context stream", "invocation"))
  list(
    list(begins = nvprof_message, read = read_nvprof_message, words = message_words),
    list(
      begins = "^\\[\\d+\\] \\S.*@\\S+\\W*$",
      read = read_ncu_process,
      confirms = is_ncu_process
    ),
    list(begins = nsys_title, read = read_nsys_title),
    ncu(read_ncu_text, ncu_launch, repeats = function(...) TRUE),
    ncu(read_ncu_details, header_with("Kernel Name", "Metric Name"), repeats = identical),
    ncu(read_ncu_raw, header_with("Kernel Name", "Process ID")),
    nsys(read_nsys_summary, header_with("Time ?\\(%\\)", "Total Time")),
    nsys(read_nsys_sizes, header_with("Total", "Count|Operations", "Operation|Name")),
    nsys(read_nsys_trace, header_with("Start", "Duration", "CorrId"), is_trace = TRUE),
    list(begins = other_nsys_header, read = read_other_nsys_table),
    nvprof(read_nvprof_summary, header_with("Time ?\\(%\\)", "Calls", "Name")),
    nvprof(read_nvprof_event_lists, header_with("Event Name", "Kernel", "Values")),
    nvprof(read_nvprof_counters, header_with("Invocations", "Event Name|Metric Name")),
    nvprof(read_nvprof_trace, header_with("Start", "Duration", "Name"), is_trace = TRUE),
    nvprof(read_nvprof_trace, header_with("Context", "Stream", "Kernel"), is_trace = TRUE),
    list(begins = header_with("Count", "Avg Size")$begins, read = pass_over),
    list(begins = rule_of_dashes, read = pass_over, confirms = ends_ruled_table),
    list(begins = any_of(c(old_log_mark, "\"traceEvents\" *:")), read = read_other_log)
  )
}

# `begins` and `words` for a line of column names, however they are separated, quoted or ordered.
header_with <- function(...) {
  edge <- "[\",;\t|]"
  # A colon after the name makes it a key in JSON.
  cell <- "(?=(?:.*(?:%1$s|(?<! )  ))? *+(?:%2$s)(?: ?\\(\\w+\\))? ?(?:%1$s|  |$)(?! *:))"
  choices <- strsplit(gsub("[^\\w|]", " ", c(...), perl = TRUE), "|", fixed = TRUE)
  list(
    begins = paste0("^(?![ \t\"|]*+[\\d{[])", paste(sprintf(cell, edge, c(...)), collapse = "")),
    words = Reduce(function(sets, names) c(outer(sets, names, paste)), choices)
  )
}

rule_of_dashes <- "^ *-{3,}  -+  -|^\\+-{3,}\\+-+\\+-"

# A rule of dashes ends one of nsys's aligned tables, unless it is right under that table's header.
ends_ruled_table <- function(open, following) {
  identical(open$format$tool, "Nsight Systems") &&
    open$n_lines > 1 &&
    separator_of(open$header) %in% c(NA, "|")
}

pass_over <- function(section, scan) {
  NULL
}

read_other_log <- function(section, scan) {
  note_other_log(scan$source, section$line[1])
  NULL
}
