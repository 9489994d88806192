# C calls this by name, with rcuda_describe_error()'s list, for every error that is not CUDA's.
stop_from_core <- function(error) {
  stop_rcuda(error$kind, error$message, line = error$line)
}
