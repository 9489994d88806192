# Perl-style regular expressions that ignore letter case, and valid UTF-8 to use them on.

matches <- function(pattern, text) {
  grepl(pattern, text, ignore.case = TRUE, perl = TRUE)
}

# A list with the text of each of the pattern's groups: NA where the pattern does not match.
captures <- function(pattern, text) {
  at <- regexpr(pattern, text, ignore.case = TRUE, perl = TRUE)
  first <- attr(at, "capture.start")
  last <- first + attr(at, "capture.length") - 1L
  lapply(seq_len(ncol(first)), function(i) {
    replace(substring(text, first[, i], last[, i]), is.na(at) | at < 0, NA)
  })
}

any_of <- function(patterns) {
  paste0("(?:", patterns, ")", collapse = "|")
}

# Called from C too. A byte that is not UTF-8 is shown as <e9>.
as_valid_utf8 <- function(text) {
  iconv(text, "UTF-8", "UTF-8", sub = "byte")
}

mend_utf8 <- function(text) {
  is_invalid <- !validUTF8(text)
  replace(text, is_invalid, as_valid_utf8(text[is_invalid]))
}
