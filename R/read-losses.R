# Keeps count of what a log's reader had to leave out, and warns of it once.

# `expected` completes "expected ...", for the first of `count` rows, which is on `line` if there are lines.
note_damage <- function(source, count, line, expected) {
  if (count > 0 && (source$n_damaged == 0 || isTRUE(line < source$damaged_line))) {
    source$damaged_line <- line
    source$expected <- expected
  }
  source$n_damaged <- source$n_damaged + count
}

note_other_log <- function(source, line) {
  note_damage(
    source,
    1,
    line,
    "more of this log, but another kind begins there: give it a file of its own"
  )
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
  file <- source$file
  in_file <- function(line) if (!is.null(line)) line + source$skipped_lines
  source$damaged_line <- in_file(source$damaged_line)
  source$cut_line <- in_file(source$cut_line)
  source$rounded$line <- in_file(source$rounded$line)
  if (source$n_damaged > 0) {
    warn_rcuda(
      "parse",
      sprintf("Left out %s of %s.", count_of(source$n_damaged, "damaged row"), quoted(file)),
      if (is.na(source$damaged_line)) {
        sprintf("Expected %s.", source$expected)
      } else {
        sprintf("The first is on line %.0f: expected %s.", source$damaged_line, source$expected)
      },
      file = file,
      line = source$damaged_line,
      count = source$n_damaged
    )
  }
  if (isTRUE(source$n_rounded > 0)) {
    warn_rcuda(
      "parse",
      sprintf(
        "A spreadsheet has rounded %s of %s to a few digits.",
        count_of(source$n_rounded, "number"),
        quoted(file)
      ),
      sprintf(
        "The first is '%s', on line %.0f. For exact values, use the original log.",
        source$rounded$text,
        source$rounded$line
      ),
      file = file,
      line = source$rounded$line,
      count = source$n_rounded
    )
  }
  if (!is.null(source$cut_line) || isTRUE(source$is_packing_cut)) {
    warn_rcuda(
      "truncated",
      sprintf(
        "%s is cut short%s. The whole rows before that were read.",
        quoted(file),
        if (is.null(source$cut_line)) "" else sprintf(" at line %.0f", source$cut_line)
      ),
      paste(
        "Its program was killed or is still capturing, or the file was copied in part.",
        "If its last line is whole, add the line end."
      ),
      file = file,
      line = source$cut_line
    )
  }
}
