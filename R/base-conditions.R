# Each message names the cause, then the cure. `...` are the condition's fields.

stop_rcuda <- function(kind, cause, cure = NULL, ...) {
  message <- paste(c(cause, cure), collapse = "\n")
  stop(errorCondition(message, ..., class = c(paste0("rcuda_", kind), "rcuda_error")))
}

warn_rcuda <- function(kind, cause, cure = NULL, ...) {
  message <- paste(c(cause, cure), collapse = "\n")
  warning(warningCondition(message, ..., class = c(paste0("rcuda_", kind), "rcuda_warning")))
}

# The core knows a text's lines, but not its file.
with_file_context <- function(file, expr, lines_before = 0) {
  tryCatch(expr, rcuda_error = function(error) {
    error$line <- if (!is.null(error$line)) error$line + lines_before
    line <- error$line %||% NA
    where <- if (is.na(line)) {
      quoted(file)
    } else {
      sprintf("line %s of %s", format_count(line), quoted(file))
    }
    error$message <- sprintf("Cannot read %s. %s", where, error$message)
    error$file <- file
    stop(error)
  })
}

quoted <- function(text) {
  encodeString(text, quote = "'")
}

quoted_list <- function(text) {
  if (length(text) == 0) "none" else toString(quoted(text))
}
