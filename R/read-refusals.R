# What to say of a file that cannot be read as it is.

refuse_nsys_report <- function(source, window) {
  command <- "nsys export --type sqlite --output %2$s %1$s"
  refuse_report(source$file, "Nsight Systems", command, ".sqlite")
}

refuse_ncu_report <- function(source, window) {
  command <- "ncu --import %s --csv --page raw --print-units base --log-file %s"
  refuse_report(source$file, "Nsight Compute", command, ".csv")
}

# `command` is a format for the report's path and then the export's.
refuse_report <- function(path, tool, command, extension) {
  export <- paste0(sub("[.](nsys-rep|qdrep|ncu-rep|nsight-cuprof-report)$", "", path), extension)
  command <- sprintf(command, shell_path(path), shell_path(export))
  cause <- sprintf("It is a report of %s, which only that tool can open.", tool)
  cure <- c("Export it with this command, and read the result:", paste0("  ", command))
  stop_rcuda("unsupported", cause, cure, command = command)
}

shell_path <- function(path) {
  path <- sub("^-", "./-", path.expand(path))
  if (grepl("^[A-Za-z0-9_./-]+$", path)) path else shQuote(path)
}

refuse_zip <- function(source, window) {
  cause <- "It is a zip archive or a spreadsheet's workbook, not a profiler log."
  stop_rcuda("parse", cause, "Unpack the log, or save the sheet as CSV.")
}

refuse_unknown <- function(first_chunk, stored_bytes) {
  # An empty file is smaller than this in any compression, unless it stores a long name.
  if (length(first_chunk) == 0 && stored_bytes > 100) {
    cause <- "Nothing in it can be decompressed: it is cut short or damaged."
    stop_rcuda("io", cause, "Copy it again.")
  }
  if (length(first_chunk) == 0) {
    cause <- "It is empty, so it is not a profiler log."
    cure <- "Check that the profiled program ran and wrote to this file."
  } else if (any(first_chunk == 0)) {
    cause <- "It holds NUL bytes, as binary files and UTF-16 text do, so it is not a profiler log in UTF-8."
    cure <- "If it is text, name its encoding: `encoding = \"UTF-16LE\"` for what PowerShell saves."
  } else if (find_bytes("^==(PROF|ERROR|\\d+)==", searchable(first_chunk)) > 0) {
    cause <- "It has a profiler's messages but no results, so it is not a profiler log."
    cure <- "Look for an error among them. If the profiler wrote a file of its own, give that."
  } else {
    cause <- "It is not a profiler log: nothing in it begins one of the tables that ?readCUDAProfile lists."
    cure <- "Give a log of RCUDA, CUDA's command-line profiler, nvprof, Nsight or torch.profiler."
  }
  stop_rcuda("parse", cause, cure)
}
