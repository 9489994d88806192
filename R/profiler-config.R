# Returns rcuda_c_parse_config()'s list, having warned of each line that has no effect.
read_config <- function(path, counters = character()) {
  check_path(path, "config")
  check_readable(path, "config", "`config` is a file with one option a line: see ?cudaProfiler.")
  config <- with_file_context(path, .Call(rcuda_c_parse_config, read_bytes(path)))
  for (ignored in config$ignored) {
    warn_ignored(ignored, path, config$known_words)
  }
  if (length(counters) > 0) {
    check_counters(counters, config$known_words)
    added <- charToRaw(paste0("\n", counters, collapse = ""))
    config <- .Call(rcuda_c_parse_config, c(read_bytes(path), added))
  }
  config
}

warn_ignored <- function(ignored, path, known_words) {
  where <- sprintf("%s on line %d of %s", quoted(ignored$word), ignored$line, quoted(path))
  if (is.null(ignored$expected)) {
    nearest <- nearest_word(ignored$word, known_words)
    cause <- sprintf("Ignoring the unknown option %s.", where)
    cure <- sprintf("Did you mean '%s'?", nearest)
  } else {
    cause <- sprintf("Ignoring the option %s.", where)
    cure <- sprintf("It takes %s.", ignored$expected)
  }
  warn_rcuda("config", cause, cure, file = path, line = ignored$line)
}

nearest_word <- function(word, known_words) {
  known_words[which.min(utils::adist(tolower(word), known_words))]
}
