# Numbers as other tools, their users' locales and spreadsheets write them.

# What stands for a value that is not known.
absent_cells <- c("", "-", "none", "na", "n/a", "nan", "-nan", "(!) n/a", "(!) nan") |>
  c("<invalid>", "<overflow>", "inf", "-inf", "(!) inf", "no data")

number_pattern <- paste0(
  "^([-+]?\\d+(?:[.,' \u202f\u2019]\\d+)*+)((?:[eE][-+]?\\d+)?) ?([A-Za-z%\u00b5\u03bc/]*)$"
)

# Takes a column's distinct cells apart, as list(index, text, is_absent, digits, exponent, suffix).
# `index` gives each cell's place among them. `digits` is NA for what is no number.
split_numbers <- function(cells) {
  text <- unique(cells)
  parts <- list(
    index = match(cells, text),
    text = text,
    is_absent = logical(length(text)),
    digits = text,
    exponent = character(length(text)),
    suffix = character(length(text))
  )
  rest <- which(!grepl("^\\d+$", text, perl = TRUE))
  if (length(rest) > 0) {
    pieces <- captures(number_pattern, text[rest])
    parts$is_absent[rest] <- tolower(text[rest]) %in% absent_cells | is_elided(text[rest])
    parts$digits[rest] <- pieces[[1]]
    parts$exponent[rest] <- pieces[[2]]
    parts$suffix[rest] <- pieces[[3]]
  }
  parts
}

# A tool's `notation` says whether it `groups` digits, and in how many: "3", or "3,4" where it
# follows every locale. These give regular expressions for one of the marks "." and ",".
other_mark <- function(mark) {
  chartr(".,", ",.", mark)
}

# 1.234 is either.
ambiguous_form <- function(mark, notation) {
  sprintf(
    "^[-+]?[1-9]\\d{0,%d}[%s]\\d{%s}$",
    if (notation$sizes == "3") 2 else 3,
    mark,
    notation$sizes
  )
}

grouped_form <- function(mark, notation) {
  sprintf(
    "^[-+]?(?:\\d+|[1-9]\\d{0,3}(?:%1$s\\d{2,4})*%1$s\\d{%2$s})(?:[%3$s]\\d+)?$",
    sprintf("[%s' \u202f\u2019]", other_mark(mark)),
    notation$sizes,
    mark
  )
}

# The numbers that can be read only with `mark` as the decimal mark.
witnesses_of <- function(mark, digits, notation) {
  digits[
    grepl(grouped_form(mark, notation), digits, perl = TRUE) &
      !grepl(grouped_form(other_mark(mark), notation), digits, perl = TRUE)
  ]
}

# "." or ","; "either" where no number is grouped; NULL where nothing shows it. `digits` has a
# table's numbers, and `fractional` those of them from columns that the tool prints with decimals.
decimal_mark_of <- function(digits, fractional, notation) {
  points <- witnesses_of(".", digits, notation)
  commas <- witnesses_of(",", digits, notation)
  dot_grouped <- grep(".", commas, fixed = TRUE, value = TRUE)
  check_points_survived(points, dot_grouped, fractional, notation)
  if (length(points) == 0 || length(commas) == 0) {
    return(
      if (length(points) > 0) {
        "."
      } else if (length(commas) > 0) {
        ","
      }
    )
  }
  # A spreadsheet changes the mark of bare numbers, and leaves those with a unit.
  if (!notation$groups && length(dot_grouped) == 0 && !any(grepl(",", points, fixed = TRUE))) {
    return("either")
  }
  if (length(dot_grouped) > 0 || length(commas) > length(points)) {
    stop_on_numbers(sprintf(
      "It mixes decimal points and decimal commas: %s and %s.",
      quoted(points[1]),
      quoted(commas[1])
    ))
  }
  "."
}

# 1234.567, opened where points group digits, is saved as 1.234.567.
check_points_survived <- function(points, dot_grouped, fractional, notation) {
  spoilt <- if (notation$groups) {
    if (any(grepl(".", points, fixed = TRUE))) dot_grouped
  } else {
    intersect(dot_grouped, fractional[!grepl(",", fractional, fixed = TRUE)])
  }
  if (length(spoilt) > 0) {
    stop_on_numbers(sprintf(
      "A spreadsheet took decimal points for thousands, as in %s.",
      quoted(spoilt[1])
    ))
  }
}

stop_on_numbers <- function(cause) {
  stop_rcuda(
    "parse",
    cause,
    "Use the file as the profiler wrote it, or save it with decimal points and no thousands marks."
  )
}

# Where no number shows the mark, the column or the tool may. Semicolons suggest another locale.
assumed_mark <- function(digits, is_whole, notation, separator) {
  doubtful <- function(mark) grep(ambiguous_form(mark, notation), digits, perl = TRUE, value = TRUE)
  if (is_whole) {
    return(if (length(doubtful(".")) > 0) "," else ".")
  }
  doubts <- if (notation$groups && separator %in% ";") {
    c(doubtful("."), doubtful(","))
  } else if (!notation$groups && separator %in% ",") {
    doubtful(",")
  }
  if (length(doubts) > 0) {
    stop_on_numbers(sprintf(
      "%s is ambiguous: no other number shows whether its mark is for decimals or thousands.",
      quoted(doubts[1])
    ))
  }
  if (notation$groups) "." else "either"
}

# NA for digits that do not fit the mark.
as_number <- function(parts, mark, notation) {
  digits <- parts$digits
  marked <- which(!grepl("^\\d+$", digits, perl = TRUE) & !is.na(digits))
  text <- digits[marked]
  if (mark == "either") {
    text <- chartr(",", ".", text)
    mark <- "."
  }
  text[!grepl(grouped_form(mark, notation), text, perl = TRUE)] <- NA
  text <- chartr(",", ".", gsub(sprintf("[^-\\d%s]", mark), "", text, perl = TRUE))
  digits[marked] <- ifelse(is.na(text), NA, paste0(text, parts$exponent[marked]))
  raised <- setdiff(which(nzchar(parts$exponent) & !is.na(digits)), marked)
  digits[raised] <- paste0(digits[raised], parts$exponent[raised])
  values <- as.double(digits)
  replace(values, is.infinite(values), NA)
}

# Spreadsheets save what they show: three digits of a number with an exponent, six of a long one.
is_rounded <- function(text) {
  grepl("^-?\\d(?:[.,]\\d\\dE[-+]\\d+|(?:[.,]\\d{1,5})?E\\+0?1[1-9])$", text, perl = TRUE)
}

is_spreadsheet_artefact <- function(text) {
  matches(
    "^#+$|^#[A-Z/0]+[!?]?$|^Err:\\d+$|^\\d{1,2}[-. ]+[a-z]{3}\\b|^[a-z]{3}[- ]\\d+$",
    text
  ) |
    grepl("^\\d{1,4}([-/.])\\d{1,2}\\1\\d{2,4}$", text, perl = TRUE)
}

# nsys sizes a column by its first rows, and cuts later values to fit.
is_elided <- function(text) {
  grepl("^\\d[\\d.,]*\u2026$", text, perl = TRUE)
}
