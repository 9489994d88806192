# Searches raw bytes, which may be in any encoding or no text at all.

# For each format, the lines that have all the words of one of its `words`. The search for those is
# a hundred times as fast as that for `begins`.
lines_with_words <- function(bytes, formats) {
  sets <- lapply(formats, `[[`, "words")
  lines <- .Call(rcuda_c_lines_with_words, bytes, unlist(sets))
  lapply(rows_by_group(rep(seq_along(sets), lengths(sets))), function(own) unlist(lines[own]))
}

uncoloured <- function(bytes) {
  gsub("\\x1b\\[[\\d;]*m", "", searchable(bytes), perl = TRUE, useBytes = TRUE)
}

starts_with_bytes <- function(bytes, magic) {
  magic <- if (is.character(magic)) charToRaw(magic) else magic
  length(magic) > 0 && identical(utils::head(bytes, length(magic)), magic)
}

# The bytes as text of the same length, in which every line ends in LF.
searchable <- function(bytes) {
  breaks <- lapply(as.raw(c(0, 13)), grepRaw, bytes, fixed = TRUE, all = TRUE)
  text <- rawToChar(replace(bytes, unlist(breaks), charToRaw("\n")))
  text <- gsub("\ufeff", "   ", text, fixed = TRUE, useBytes = TRUE)
  gsub("\u00a0", "  ", text, fixed = TRUE, useBytes = TRUE)
}

# Where the earliest match of any pattern is, or -1.
find_bytes <- function(patterns, text) {
  at <- vapply(paste0("(?mi)", patterns), regexpr, 1L, text, perl = TRUE, useBytes = TRUE)
  if (any(at > 0)) min(at[at > 0]) else -1L
}
