# Checks of arguments. `what` completes "`name` must be ...".

stop_argument <- function(name, what, x, cure = NULL) {
  stop_rcuda("argument", sprintf("`%s` must be %s, not %s.", name, what, describe_value(x)), cure)
}

describe_value <- function(x) {
  if (is.null(x) || (is.atomic(x) && !is.object(x) && length(x) <= 3)) {
    return(trim_text(deparse1(as.vector(x)), 60))
  }
  sprintf("an object of class %s and length %s", quoted(class(x)[1]), format_count(length(x)))
}

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x)
}

is_whole <- function(x, least = 0, most = .Machine$integer.max) {
  is.numeric(x) && !anyNA(x) && all(x >= least & x <= most & x == trunc(x))
}

is_flag <- function(x) {
  isTRUE(x) || isFALSE(x)
}

check_flag <- function(x, name = deparse1(substitute(x))) {
  if (!is_flag(x)) stop_argument(name, "TRUE or FALSE", x)
}

check_number <- function(x, what, is_valid, name = deparse1(substitute(x))) {
  if (!is.numeric(x) || length(x) != 1 || is.na(x) || !is_valid(x)) stop_argument(name, what, x)
}

check_choice <- function(x, choices, name = deparse1(substitute(x))) {
  if (!is_string(x) || !x %in% choices) {
    stop_argument(name, paste("one of", quoted_list(choices)), x)
  }
}

check_path <- function(x, name = deparse1(substitute(x))) {
  if (!is_string(x) || !nzchar(x)) stop_argument(name, "a file's name", x)
}

# The three sizes of a block or a grid.
as_dimensions <- function(sizes, name) {
  if (!is_whole(sizes, 1) || !length(sizes) %in% 1:3) {
    stop_argument(name, "one to three whole numbers from 1", sizes)
  }
  c(as.integer(sizes), 1L, 1L)[1:3]
}

# For a package in Suggests. `purpose` begins the message.
need_package <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    stop_rcuda(
      "unsupported",
      sprintf("%s needs the package %s.", purpose, package),
      sprintf("Install it with install.packages(\"%s\").", package)
    )
  }
}

check_readable <- function(path, kind = "io", hint = NULL) {
  problem <- if (!file.exists(path)) {
    "it does not exist"
  } else if (dir.exists(path)) {
    "it is a folder"
  } else if (file.access(path, 4) != 0) {
    "permission is denied"
  }
  if (!is.null(problem)) {
    cause <- sprintf("Cannot read %s: %s.", quoted(path), problem)
    stop_rcuda(
      kind,
      cause,
      c("Check the file's name and the working directory.", hint),
      file = path,
      line = NA_real_
    )
  }
}

# The absolute path, which stays right if the profiled code changes the working directory.
as_writable_path <- function(path) {
  folder <- dirname(path)
  problem <- if (dir.exists(path)) {
    "it is a folder"
  } else if (!dir.exists(folder)) {
    "its folder does not exist"
  } else if (file.access(if (file.exists(path)) path else folder, 2) != 0) {
    "permission is denied"
  }
  if (!is.null(problem)) {
    cause <- sprintf("Cannot write %s: %s.", quoted(path), problem)
    stop_rcuda("io", cause, "Choose a file in a writable folder.", file = path)
  }
  file.path(normalizePath(folder), basename(path))
}

read_bytes <- function(path) {
  readBin(normalizePath(path), "raw", file.size(path))
}
