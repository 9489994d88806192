# A worker's side of cudaProfiler(cluster = ). A request may come twice, or long after it was sent.

# Raise it when requests or replies change.
worker_protocol <- 1L

# Runs on a worker, which may lack RCUDA. A reply with `refusal` completes "Worker 1 ...".
reply_to_caller <- function(request) {
  rcuda <- if (requireNamespace("RCUDA", quietly = TRUE)) asNamespace("RCUDA")
  reply <- if (is.null(rcuda)) {
    list(refusal = "lacks RCUDA. Install it there.")
  } else if (!identical(rcuda$worker_protocol, request$protocol)) {
    version <- getNamespaceVersion(rcuda)
    list(
      refusal = sprintf(
        "has RCUDA %s, which cannot take part. Install the caller's version there.",
        version
      )
    )
  } else {
    rcuda$serve_request(request)
  }
  c(reply, list(host = Sys.info()[["nodename"]], pid = Sys.getpid()))
}

serve_request <- function(request) {
  served <- the$served
  is_known <- identical(served$token, request$token) && identical(served$pid, Sys.getpid())
  if (!is_known && request$command != "open") {
    return(list())
  }
  problems <- list()
  keep_problem <- function(warning) {
    problems <<- c(
      problems,
      list(list(sub("^rcuda_", "", class(warning)[1]), conditionMessage(warning)))
    )
    invokeRestart("muffleWarning")
  }
  serve <- function() {
    switch(
      request$command,
      open = if (is_known) list(log = served$path) else serve_open(request),
      start = serve_start(served),
      stop = serve_stop(served, request$finish),
      read = serve_read(served, request$offsets),
      close = serve_close(served)
    )
  }
  reply <- tryCatch(
    withCallingHandlers(serve(), rcuda_warning = keep_problem),
    error = function(error) {
      list(refusal = paste("could not be profiled.", gsub("\n", " ", conditionMessage(error))))
    }
  )
  c(reply, list(problems = problems))
}

# On the caller's machine the log goes in the caller's folder, where it outlives this process.
serve_open <- function(request) {
  if (profiler_is_open()) {
    return(list(refusal = "is already being profiled. Call cudaStopProfiler(finish = TRUE) there."))
  }
  is_local <- request$host == Sys.info()[["nodename"]] && file.access(request$folder, 2) == 0
  log <- tempfile("worker", if (is_local) request$folder else tempdir(check = TRUE))
  config <- tempfile(tmpdir = dirname(log))
  on.exit(unlink(config))
  writeBin(request$config, config)
  previous <- the$profiler
  # The caller has warned of the config's faults.
  suppressWarnings(
    do.call(cudaProfiler, c(list(log, config, start = FALSE), request$arguments)),
    classes = "rcuda_config"
  )
  the$served <- list2env(
    list(token = request$token, process = request$process, previous = previous),
    the$profiler
  )
  list(log = log)
}

# The worker's own code may have finished the profiler, or set up another.
is_serving <- function(served) {
  identical(served, the$profiler) && profiler_is_open()
}

serve_start <- function(served) {
  if (is_serving(served)) {
    cudaStartProfiler()
  }
  list()
}

# The log's first `settled` bytes will not change.
serve_stop <- function(served, finish) {
  if (is_serving(served)) {
    served$has_finished <- finish
    cudaStopProfiler(finish)
  } else if (!isTRUE(served$has_finished)) {
    served$remark <- "ended its capture early, as cudaStopProfiler(finish = TRUE) there does."
  }
  # Asking the driver would initialise CUDA, and so spoil it for the worker's children.
  if (Sys.getenv("CUDA_VISIBLE_DEVICES", "0") %in% c("", "-1")) {
    served$remark <- "has no GPU, as CUDA_VISIBLE_DEVICES hides them all."
  }
  size <- file.size(served$path)
  list(size = size, settled = served$own_bytes %||% size, remark = served$remark)
}

serve_read <- function(served, offsets) {
  offset <- offsets[[process_key(Sys.info()[["nodename"]], Sys.getpid())]]
  if (!is.null(offset)) {
    list(piece = memCompress(read_stretch(served$path, offset, piece_bytes), "gzip"))
  }
}

serve_close <- function(served) {
  on.exit({
    unlink(served$path)
    if (identical(served, the$profiler)) {
      the$profiler <- served$previous
    }
    the$served <- NULL
  })
  serve_stop(served, finish = TRUE)
  list()
}

process_key <- function(host, pid) {
  paste(host, pid)
}
