# Writing a file so that a failure, or a wrong name, loses nothing.

# How each kind of file that we write begins. A spreadsheet may have put a byte order mark or a
# quote before a log's first line.
file_kinds <- list(
  log = list(
    title = "a profiler's log",
    opening = "^\\W*(NV_Warning|(CUDA|OPENCL)_PROFILE_LOG_VERSION)"
  ),
  chrome = list(title = "a Chrome trace of RCUDA's", opening = "^\\{\"rcudaLog\""),
  rprof = list(
    title = "a file of Rprof's samples",
    opening = "^(\\w+ profiling: )*sample[.]interval="
  ),
  page = list(
    title = "a page of cudaReport()'s",
    opening = "(?s)^<!DOCTYPE html>.*<title>GPU profile</title>"
  )
)

check_replaceable <- function(path, kind, file = path) {
  if (isTRUE(file.size(path) > 0)) {
    connection <- gzfile(path)
    on.exit(close(connection))
    opening <- tryCatch(
      suppressWarnings({
        open(connection, "rb")
        readBin(connection, "raw", 2^10)
      }),
      error = function(error) raw()
    )
    is_blank <- length(opening) == file.size(path) && all(opening %in% charToRaw(" \t\r\n"))
    text <- rawToChar(replace(opening, opening == 0, charToRaw("\n")))
    if (!is_blank && !grepl(file_kinds[[kind]]$opening, text, perl = TRUE, useBytes = TRUE)) {
      stop_rcuda(
        "io",
        sprintf("Will not replace %s, which is not %s.", quoted(file), file_kinds[[kind]]$title),
        "Choose another file, or delete this one first.",
        file = file
      )
    }
  }
}

# `write(draft)` fills a file beside `file`, which takes its place once it is whole. `kind` names one of
# `file_kinds`. Any warning or error of R's in `write` counts as a failure to write. Returns `file`, invisibly.
replace_file <- function(file, kind, write) {
  check_path(file)
  path <- normalizePath(as_writable_path(file), mustWork = FALSE)
  check_replaceable(path, kind, file)
  extension <- tolower(tools::file_ext(file))
  if (extension %in% names(compressors)) {
    write <- compressing(write, compressors[[extension]])
  }
  is_new <- !file.exists(path)
  # A device or a pipe, such as /dev/stdout, must be written to and not replaced.
  if (!is_new && file.size(path) == 0) {
    as_write_error(file, write(path))
    return(invisible(file))
  }
  draft <- tempfile(".draft", dirname(path))
  on.exit(unlink(draft))
  as_write_error(file, {
    write(draft)
    if (!is_new) {
      Sys.chmod(draft, file.mode(path), FALSE)
    }
    file.rename(draft, path)
  })
  invisible(file)
}

compressors <- list(gz = gzfile, bz2 = bzfile, xz = xzfile)

compressing <- function(write, compressor) {
  force(write)
  function(draft) {
    plain <- tempfile()
    on.exit(unlink(plain))
    write(plain)
    n_bytes <- copy_connection(file(plain, "rb", raw = TRUE), compressor(draft, "wb"))
    # These connections give no error if the disk fills as they are closed, so the file is read back.
    if (copy_connection(gzfile(draft, "rb"), file(nullfile(), "wb", raw = TRUE)) != n_bytes) {
      stop("the compressed file is not whole", call. = FALSE)
    }
  }
}

# Closes both, and returns the number of bytes.
copy_connection <- function(from, to) {
  force(from)
  on.exit(close(from))
  force(to)
  on.exit(close(to), add = TRUE)
  n_bytes <- 0
  while (length(bytes <- readBin(from, "raw", 2^22)) > 0) {
    writeBin(bytes, to)
    n_bytes <- n_bytes + length(bytes)
  }
  n_bytes
}

# Turns R's errors and warnings into ours. A disk that fills as a file is closed gives only a warning,
# and R must be left to finish closing the file.
as_write_error <- function(file, expr) {
  problems <- character()
  note <- function(condition) problems <<- c(problems, conditionMessage(condition))
  tryCatch(
    withCallingHandlers(expr, simpleWarning = function(warning) {
      note(warning)
      invokeRestart("muffleWarning")
    }),
    simpleError = note
  )
  if (length(problems) > 0) {
    stop_rcuda(
      "io",
      sprintf("Cannot write %s. R reports: %s.", quoted(file), problems[1]),
      "Check that the disk has room and the folder is writable, or choose another file.",
      file = file
    )
  }
}

# As replace_file(), for text: `write(put)` calls `put(lines)` as often as it needs. The lines' bytes
# go out as they are, whatever the locale.
replace_text_file <- function(file, kind, write) {
  replace_file(file, kind, function(draft) {
    connection <- file(draft, "wb", raw = TRUE)
    on.exit(close(connection))
    write(function(lines) writeLines(lines, connection, useBytes = TRUE))
  })
}
