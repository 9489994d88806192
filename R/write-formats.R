#' @rdname cudaProfiler
#' @format NULL
#' @export
cudaCSV <- 1L

#' @rdname cudaProfiler
#' @format NULL
#' @export
cudaKeyValuePair <- 0L

as_log_format <- function(format) {
  formats <- c(
    csv = cudaCSV,
    cudacsv = cudaCSV,
    keyvaluepair = cudaKeyValuePair,
    cudakeyvaluepair = cudaKeyValuePair
  )
  matches <- if (is_string(format)) {
    unique(formats[startsWith(names(formats), tolower(format))])
  } else if (is.numeric(format) && length(format) == 1) {
    intersect(formats, format)
  }
  if (length(matches) != 1) {
    choices <- sprintf(
      "cudaCSV, cudaKeyValuePair, or the start of just one of %s",
      quoted_list(names(formats))
    )
    stop_argument("format", choices, format)
  }
  as.integer(matches)
}
