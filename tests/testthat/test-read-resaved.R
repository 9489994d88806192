# Saves lines as a spreadsheet does that has split them at their commas.
resave <- function(lines, sep = ",", mark = ".", big = "", quote = FALSE, pad = FALSE) {
  cells <- lapply(strsplit(lines, ",", fixed = TRUE), function(cells) {
    # A compute capability is text, which a spreadsheet would change for good.
    is_number <- grepl("^[0-9]+(\\.[0-9]+)?$", cells) & cells != "9.0"
    trimmed <- sub("\\.$", "", sub("(\\.[0-9]*?)0+$", "\\1", cells[is_number]))
    whole <- gsub("(?<=[0-9])(?=([0-9]{3})+$)", big, sub("\\..*", "", trimmed), perl = TRUE)
    cells[is_number] <- paste0(whole, chartr(".", mark, sub("^[0-9]+", "", trimmed)))
    ifelse(quote | grepl(sep, cells, fixed = TRUE), paste0("\"", cells, "\""), cells)
  })
  width <- max(lengths(cells))
  vapply(
    cells,
    function(row) paste(c(row, if (pad) rep("", width - length(row))), collapse = sep),
    ""
  )
}

clean_logs <- function() {
  ours <- readCUDAProfile(example_log())
  list(
    old_log(),
    old_log("keyvalue"),
    readLines(example_log()),
    readLines(writeCUDAProfile(ours, tempfile(), "keyvalue"))
  )
}

expect_same <- function(lines, clean) {
  expect_identical(expect_silent(read_lines(lines)), clean)
}

expect_left_out <- function(lines, pattern, n_rows = 4) {
  expect_warning(x <- read_lines(lines), pattern, class = "rcuda_parse")
  expect_equal(nrow(x), n_rows)
}

test_that("any separator, with or without quotes and padding, reads like the clean log", {
  ways <- expand.grid(
    sep = c(",", ";", "\t"),
    quote = c(FALSE, TRUE),
    pad = c(FALSE, TRUE),
    stringsAsFactors = FALSE
  )
  for (lines in clean_logs()) {
    clean <- read_lines(lines)
    for (i in seq_len(nrow(ways))) {
      expect_same(do.call(resave, c(list(lines), ways[i, ])), clean)
    }
    expect_same(c("sep=;", resave(lines, ";")), clean)
  }
})

test_that("decimal commas and thousands separators read like the clean log", {
  for (lines in clean_logs()[c(1, 3)]) {
    clean <- read_lines(lines)
    for (sep in c(",", ";", "\t")) {
      for (marks in list(c(",", ""), c(",", "."), c(",", "\u00a0"), c(".", ","), c(".", "'"))) {
        expect_same(resave(lines, sep, marks[1], marks[2]), clean)
      }
    }
  }
  expect_same(
    gsub("([0-9])\\.([0-9]{3})", "\\1,\\2", old_log("keyvalue")),
    read_lines(old_log("keyvalue"))
  )
})

test_that("1,234 waits for a value that shows the decimal mark, and is refused if none does", {
  times <- function(...) read_lines(old_header, ...)$gputime
  expect_equal(times("method\tgputime", "k\t1,234", "k\t7", "k\t0,5"), c(1.234, 7, 0.5))
  expect_equal(times("method\tgputime", "k\t1,234", "k\t7", "k\t0.5"), c(1234, 7, 0.5))
  expect_equal(times("method;gputime", "k;1.234", "k;7", "k;0,5"), c(1234, 7, 0.5))
  expect_equal(times("method;gputime", "k;1,234", "k;7,000"), c(1.234, 7))
  expect_equal(times("method\tgputime", "k\t1,234", "k\t7,000"), c(1.234, 7))
  expect_equal(times("method;gputime", "k;1.234", "k;7.000"), c(1.234, 7))
  expect_equal(times("method,gputime", "k,1.234", "k,7"), c(1.234, 7))
  for (lines in list(
    c("method,gputime", "k,\"1,234\""),
    c("method;gputime", "k;1.234", "k;7"),
    c("method;gputime", "k;1,234", "k;1.234")
  )) {
    expect_error(times(lines), "line 5 .*'1.234' is ambiguous", class = "rcuda_parse")
  }
})

test_that("the old profiler's logs and other tools' tables read a number alike", {
  numbers <- c(
    "12,34,567.5" = 1234567.5,
    "1\u2009234,5" = 1234.5,
    "1234,567" = 1234.567,
    ".5" = 0.5
  )
  for (text in names(numbers)) {
    log <- read_lines("method;gputime", paste0("k;", text))
    table <- read_lines("Time(%);Time;Calls;Name", "%;us;;", sprintf("100;%s;1;k", text))
    expect_equal(c(log$gputime, table$gputime), rep(numbers[[text]], 2))
  }
})

test_that("our log reads when only its operations were saved again, or gained a column", {
  lines <- readLines(example_log())
  is_table <- !startsWith(lines, "#")
  clean <- read_lines(lines)
  expect_same(replace(lines, is_table, resave(lines[is_table], ";", ",")), clean)
  clean$note <- c(NA, "slow", NA, NA)
  lines[is_table] <- paste0(lines[is_table], c(",note", "", ",slow", ",", ""))
  expect_same(lines, clean)
})

test_that("each run has its own separator and decimal mark", {
  expect_same(c(resave(old_log(), ";", ","), small_log()), read_lines(old_log(), small_log()))
})

test_that("a value that a spreadsheet destroyed is named as such", {
  causes <- c(
    "1.290.240" = "for a thousands separator",
    "01. Mai" = "for a date",
    "1/5/2024" = "for a date",
    "####" = "error mark",
    "#VALUE!" = "error mark",
    "1,5" = "decimal comma among decimal points"
  )
  lines <- resave(old_log(), ";")
  for (value in names(causes)) {
    expect_left_out(
      c(lines, sprintf("9;k;%s;1;1;1;0.5", value)),
      paste("line 9:.*'gputime'.*", causes[[value]])
    )
    expect_left_out(
      c(lines, sprintf("%s;k;1;1;1;1;0.5", value)),
      paste("line 9:.*'timestamp'.*", causes[[value]])
    )
  }
  expect_left_out(
    c(old_header, "gpustarttimestamp,method,gputime", "1.18E+15,k,1"),
    "took it for a number",
    0
  )
  expect_left_out(
    c(old_header, "method;gputime", "k;4.096", "k;1.290.240"),
    "thousands separator",
    1
  )
  expect_warning(
    x <- read_lines(old_log(), "2000,k,1,1,1,1,1,1.23457E+11"),
    "rounded 1 number",
    class = "rcuda_parse"
  )
  expect_equal(x$branch[5], 1.23457e11)
})

test_that("letter case and spaces in names make no difference", {
  for (lines in clean_logs()) {
    clean <- read_lines(lines)
    is_names <- seq_along(lines) == grep("^[a-z]", lines)[1]
    expect_same(replace(lines, is_names, toupper(lines[is_names])), clean)
    expect_same(gsub("(\\w+)=\\[", "\\U\\1=[", lines, perl = TRUE), clean)
  }
  expect_same(
    sub("gputime,cputime,gridsizeX", "GPU Time,CPU Time,Grid Size X", old_log()),
    read_lines(old_log())
  )
  for (recase in c(toupper, tolower)) {
    x <- read_lines(recase(small_log()[1:6]), small_log()[-(1:6)])
    expect_identical(as.data.frame(x), as.data.frame(read_lines(small_log())))
    expect_identical(cudaTable(x, "runs"), cudaTable(read_lines(small_log()), "runs"))
  }
})

test_that("titles, repeated names and a program's output are passed over", {
  output <- c(
    "Test PASSED",
    "==========",
    "######",
    "Iteration 5, error 0.001",
    "x=[1]",
    "[ OK ]",
    "42",
    "```"
  )
  for (lines in clean_logs()) {
    clean <- read_lines(lines)
    names_at <- grep("^[a-z]", lines)[1]
    expect_same(append(lines, c("My report,,,", "Exported,2024-05-01"), names_at - 1), clean)
    expect_same(append(lines, c(output, lines[names_at]), names_at + 2), clean)
    expect_same(c("method,gputime", lines, output), clean)
  }
})

test_that("what might be a row is never passed over in silence, nor taken for one", {
  lines <- c(old_header, "method,gputime,cputime", "fill,1.500,2.000", "fill,2.500,3.000")
  for (line in c(
    "fill",
    "_Z3ad",
    "other,1",
    "a,b,c",
    "Result: 1, 2, 3",
    "1,2,3",
    "Total,4,5",
    "\"a,1,2"
  )) {
    expect_left_out(c(lines, line), "line 7", 2)
  }
  expect_left_out(
    append(lines, "fill,9.000,9.000", 3),
    "line 4: expected the column names before",
    2
  )
  expect_equal(read_lines(lines, "sum,1.000,1.000")$name, c("fill", "fill", "sum"))
})

test_that("a column of notes is kept as text, however late its first note comes", {
  for (n_rows in c(1, 2e4)) {
    x <- expect_silent(read_lines(
      old_header,
      "method,gputime,Notes,ratio",
      rep("k,1.500,,2", n_rows),
      "k,1.500,\"slow, \"\"why\"\"\",3",
      "k,1.500,see above,4",
      "k,1.500,12,5"
    ))
    expect_identical(utils::tail(x$Notes, 4), c(NA, "slow, \"why\"", "see above", "12"))
    expect_identical(utils::tail(x$ratio, 2), c(4, 5))
  }
  expect_left_out(
    c(old_header, "method,gputime,mine", "k,1,oops", "k,1,2", "k,1,3"),
    "a number for 'mine'",
    2
  )
  expect_left_out(c(old_header, "method,gputime,branch", "k,1,oops"), "a number for 'branch'", 0)
})

test_that("an old log reads without its header, and other column names begin another run", {
  same <- c("method", "gputime", "start", "id", "gridsizeX", "branch")
  for (lines in list(old_log(), old_log("keyvalue"), resave(old_log(), ";", ","))) {
    expect_identical(expect_silent(read_lines(lines[-(1:3)]))[same], read_lines(old_log())[same])
  }
  x <- read_lines("method,gputime", "a,1.500", "gputime;method", "2,5;b")
  expect_equal(list(x$method, x$gputime, nlevels(x$run)), list(c("a", "b"), c(1.5, 2.5), 2L))
})
