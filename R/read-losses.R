# Keeps count of what a log's reader had to leave out, and warns of it once.

# `expected` completes "expected ...", for the first of `count` rows. Its `line` is NA in a database.
note_damage <- function(source, count, line, expected) {
  if (count > 0 && (source$n_damaged == 0 || isTRUE(line < source$damaged_line))) {
    source$damaged_line <- line
    source$expected <- expected
  }
  source$n_damaged <- source$n_damaged + count
}

note_other_log <- function(source, line) {
  expected <- "more of this log, but another kind begins there: give it a file of its own"
  note_damage(source, 1, line, expected)
}

note_rounding <- function(source, count, line, text) {
  if (count > 0 && !isTRUE(source$rounded$line <= line)) {
    source$rounded[c("line", "text")] <- list(line, text)
  }
  source$n_rounded <- sum(source$n_rounded, count)
}

note_cut <- function(source, line) {
  source$cut_line <- min(source$cut_line, line)
}

warn_of_losses <- function(source) {
  file <- quoted(source$file)
  warn <- function(kind, cause, cure, ...) warn_rcuda(kind, cause, cure, file = source$file, ...)
  if (source$n_damaged > 0) {
    line <- source$damaged_line + source$skipped_lines
    cause <- sprintf("Left out %s of %s.", count_of(source$n_damaged, "damaged row"), file)
    lead <- if (is.na(line)) "Expected" else sprintf("The first is on line %.0f: expected", line)
    detail <- sprintf("%s %s.", lead, source$expected)
    warn("parse", cause, detail, line = line, count = source$n_damaged)
  }
  if (isTRUE(source$n_rounded > 0)) {
    line <- source$rounded$line + source$skipped_lines
    count <- count_of(source$n_rounded, "number")
    cause <- sprintf("A spreadsheet has rounded %s of %s to a few digits.", count, file)
    first <- sprintf("The first is '%s', on line %.0f.", source$rounded$text, line)
    cure <- paste(first, "For exact values, use the original log.")
    warn("parse", cause, cure, line = line, count = source$n_rounded)
  }
  if (!is.null(source$cut_line) || source$is_cut_xz) {
    line <- if (!is.null(source$cut_line)) source$cut_line + source$skipped_lines
    where <- if (is.null(line)) "" else sprintf(" at line %.0f", line)
    cause <- sprintf("%s is cut short%s. The whole rows before that were read.", file, where)
    cure <- paste(
      "Its program was killed or is still capturing, or the file was copied in part.",
      "If its last line is whole, add the line end."
    )
    warn("truncated", cause, cure, line = line)
  }
}
