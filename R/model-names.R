# Short names for kernels. Names that differ stay different, so give all that are shown together.
short_names <- function(names) {
  longest_whole <- 40
  distinct <- unique(names[!is.na(names)])
  plain <- without_namespaces(as_utf8(distinct))
  is_long <- nchar(plain) > longest_whole & grepl("^[^<]+<", plain)
  stem <- ifelse(is_long, sub("<.*", "", plain), plain)
  arguments <- substring(plain, nchar(stem) + 1)
  words <- regmatches(arguments, gregexpr("[[:alnum:]_]+", arguments))
  shown <- lapply(words, function(own) utils::head(own[!grepl(routine_words, own)], 1))

  spell <- function() {
    inside <- vapply(shown, paste, "", collapse = ", ")
    as.character(ifelse(nzchar(inside), sprintf("%s<%s>", stem, inside), stem))
  }
  for (round in 1:3) {
    short <- spell()
    for (alike in Filter(function(rows) length(rows) > 1, split(seq_along(short), short))) {
      shown[alike] <- Map(c, shown[alike], first_differences(words[alike]))
    }
  }
  make.unique(spell(), sep = " #")[match(names, distinct)]
}

# Template arguments that say how a kernel is built, and not what it does.
routine_words <- paste0(
  "^([0-9].*|bool|char|short|int|long|unsigned|signed|float[0-9]*|double2?|void|const|true|false",
  "|_*[Hh]alf2?|BFloat16|__nv_bfloat16|complex|[Aa]rray|tuple|pair|lambda|operator|_GLOBAL__N_.*",
  "|[AB]?UnaryFunctor|BinaryFunctor|gpu_.*kernel.*|TensorIterator(Base)?|.*OffsetCalculator",
  "|(Load|Store)With.*Cast|ReduceOp|func_wrapper_t|TensorListMetadata|cublasGemv.*|__nv_.*|.*_t)$"
)

without_namespaces <- function(names) {
  gsub("(\\(anonymous namespace\\)|<unnamed>|\\b[[:alpha:]_]\\w*)::", "", names, perl = TRUE)
}

# Each one's word at the first place where they do not all agree.
first_differences <- function(words) {
  for (i in seq_len(max(lengths(words)))) {
    here <- vapply(words, `[`, "", i)
    if (length(unique(here)) > 1) {
      return(lapply(here, function(word) word[!is.na(word)]))
    }
  }
  list(character())
}

# A spreadsheet saves 8.0 as 8, and 8.6 as 8,6 or as a date.
as_capability <- function(text) {
  parts <- captures("^(\\d{1,2})(?:[.,](\\d)0*)?$", text)
  replace(sprintf("%s.%s", parts[[1]], sub("^$", "0", parts[[2]])), is.na(parts[[1]]), NA)
}
