# Splits demangled functions into list(name, parameters), each NA where the symbol is not mangled.
demangle <- function(symbols) {
  text <- .Call(rcuda_c_demangle, symbols)
  # The last balanced brackets hold the parameters. A kernel's return type can only be void.
  at <- regexpr("(\\((?:[^()]++|(?1))*\\))(?: \\[clone [^]]*\\])*$", text, perl = TRUE)
  found <- !is.na(at) & at > 0
  size <- attr(at, "capture.length")[, 1]
  list(
    name = sub("^void ", "", ifelse(found, substr(text, 1, at - 1), text)),
    parameters = ifelse(found, substr(text, at + 1, at + size - 2), NA_character_)
  )
}

readable_names <- function(methods) {
  distinct <- unique(methods)
  readable <- demangle(distinct)$name
  as.character(ifelse(is.na(readable), distinct, readable))[match(methods, distinct)]
}

# For other tools, which print names demangled, perhaps cut short or behind a range's name.
readable_signatures <- function(methods) {
  distinct <- unique(methods)
  text <- readable_names(distinct)
  is_signature <- which(text == distinct & !matches("^(\\[|Memcpy |Memset )", distinct))
  parameters <- "(?<=[^ (<,])(\\((?:[^()]++|(?1))*\\))(?: \\[clone [^]]*\\])*$"
  # A name cut inside its parameters ends at the first bracket outside the template's.
  cut_parameters <- "^((?:[^<(]++|\\(anonymous namespace\\)|(<(?:[^<>]++|(?2))*+>))++)\\([^)]*$"
  text[is_signature] <- sub(parameters, "", text[is_signature], perl = TRUE) |>
    sub(pattern = cut_parameters, replacement = "\\1", perl = TRUE) |>
    sub(pattern = "(^|/)void ", replacement = "\\1")
  text[match(methods, distinct)]
}
