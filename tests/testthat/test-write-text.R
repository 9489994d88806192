skip_if_not_installed("jsonlite")

# scripted_profile(), with `text` wherever a profile holds the user's.
profile_with_text <- function(text) {
  x <- scripted_profile()
  for (column in c("method", "name", "srcfile", "rfunction", "range", "libcall", "note")) {
    x[[column]] <- text
  }
  x[[paste0(text, ".")]] <- 1
  tables <- attr(x, "tables")
  is_users <- !is.na(tables$stacks$line)
  tables$stacks[is_users, c("file", "code")] <- text
  tables$stacks$name[is.na(tables$stacks$package)] <- text
  tables$ranges$name <- tables$ranges$range <- tables$api$name <- tables$devices$name <- text
  tables$runs$host <- tables$header$line <- text
  restore_profile(x, tables)
}

in_each_ctype <- function(code) {
  for (ctype in unique(c(Sys.getlocale("LC_CTYPE"), "C"))) {
    withr::with_locale(c(LC_CTYPE = ctype), eval.parent(substitute(code)))
  }
}

test_that("awkward text reads back exactly from each format that reads back", {
  in_each_ctype(
    for (text in awkward_text) {
      x <- profile_with_text(text)
      for (format in c("csv", "keyvalue", "chrome")) {
        path <- writeCUDAProfile(x, tempfile(), format, verbatim = TRUE)
        expect_identical(readCUDAProfile(path), x)
      }
    }
  )
})

test_that("a spreadsheet finds no formula or quote in a log, wherever it splits the lines", {
  x <- profile_with_text(awkward_text[1])
  for (format in c("csv", "keyvalue")) {
    n_lines <- length(readLines(writeCUDAProfile(x, tempfile(), format)))
    for (text in awkward_text) {
      lines <- readLines(writeCUDAProfile(profile_with_text(text), tempfile(), format))
      cells <- trimws(unlist(strsplit(lines, "[,;\t]")))
      expect_length(lines, n_lines)
      expect_equal(grep("^[-=+@]|\"", cells, value = TRUE), character())
    }
  }
})

test_that("a trace shows text as it is, and can go inside a script", {
  in_each_ctype(
    for (text in awkward_text) {
      path <- writeCUDAProfile(profile_with_text(text), tempfile(), "chrome")
      slices <- checked_trace(path)$X
      expect_equal(unique(slices$name[slices$cat != "R"]), text)
      operations <- slices[slices$cat == "GPU", ]
      expect_equal(paste(operations$args.note), rep(text, 3))
      expect_true(text %in% slices$name[slices$cat == "R"])
      expect_length(grepRaw("</script", bytes_of(path), fixed = TRUE), 0)
    }
  )
})

test_that("each name is one frame for summaryRprof() and profvis", {
  skip_if_not_installed("profvis")
  skip_if_not(l10n_info()$`UTF-8`)
  x <- kernels_profile(awkward_text, gputime = 1000 * seq_along(awkward_text), range = "outer")
  path <- writeCUDAProfile(x, tempfile(), "rprof")
  as_given <- function(shown) {
    shown <- chartr("\uff02\uff3c\u2409\u240a\u240d\u00a0", "\"\\\t\n\r ", shown)
    sub("^(|NA|1#2) $", "\\1", shown)
  }
  by_self <- summaryRprof(path)$by.self
  expect_equal(as_given(gsub("\"", "", rownames(by_self))), rev(awkward_text))
  expect_equal(by_self$self.time, rev(x$gputime) / 1e6)
  frames <- profvis::profvis(prof_input = path)$x$message$prof
  expect_setequal(as_given(unique(frames$label[frames$depth == 2])), awkward_text)
  expect_equal(unique(frames$label[frames$depth != 2]), "outer")

  for (text in awkward_text) {
    path <- writeCUDAProfile(profile_with_text(text), tempfile(), "rprof")
    expect_equal(summaryRprof(path, lines = "show")$by.self$self.time, c(0.04, 0.02))
  }
})

test_that("text in any encoding is written as UTF-8, and other bytes are spelt out", {
  unmarked <- rawToChar(charToRaw("caf\u00e9"))
  given <- list(iconv("caf\u00e9", "UTF-8", "latin1"), unmarked, unmarked, "caf\xe9", "caf\xe9")
  Encoding(given[[3]]) <- "bytes"
  Encoding(given[[5]]) <- "UTF-8"
  expected <- rep(c("caf\u00e9", "caf<e9>"), c(3, 2))
  in_each_ctype(
    for (i in seq_along(given)) {
      x <- profile_with_text("plain")
      x$method <- x$name <- x$note <- x$range <- given[[i]]
      names(x)[names(x) == "plain."] <- given[[i]]
      for (format in c("csv", "keyvalue", "chrome", "rprof")) {
        lines <- readLines(path <- writeCUDAProfile(x, tempfile(), format), encoding = "UTF-8")
        expect_true(all(validUTF8(lines)) && any(grepl(expected[i], lines, fixed = TRUE)))
        if (format != "rprof") {
          back <- readCUDAProfile(path)
          expect_equal(unique(c(back$name, back$note, names(back)[ncol(back)])), expected[i])
        }
      }
    }
  )
})

test_that("the exports' numbers follow neither R's options nor the locale", {
  x <- readCUDAProfile(example_log())
  written <- function() {
    lapply(c("chrome", "rprof"), function(format) bytes_of(writeCUDAProfile(x, tempfile(), format)))
  }
  expected <- written()
  withr::local_options(OutDec = ",", scipen = -10, digits = 3)
  expect_identical(written(), expected)
  skip_if(
    suppressWarnings(Sys.setlocale("LC_NUMERIC", "de_DE.UTF-8")) == "",
    "no decimal-comma locale"
  )
  withr::defer(Sys.setlocale("LC_NUMERIC", "C"))
  expect_identical(written(), expected)
  expect_equal(Sys.getlocale("LC_NUMERIC"), "de_DE.UTF-8")
})
