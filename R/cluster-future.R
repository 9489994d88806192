# The workers of a plan of future's, which replaces one that has died or was interrupted.

# Where the plan keeps its `workers`. From future 1.40 that is an environment.
future_backend <- function(plan) {
  if (utils::packageVersion("future") >= "1.40.0") {
    future::plan("backend")
  } else {
    plan(NULL, lazy = TRUE)
  }
}

future_plan <- function() {
  if (isNamespaceLoaded("future")) future::plan("next")
}

# future has no hook for a new worker, but it stores one before it gives it a task. So until
# stop_following_relaunches(), its list of workers is an active binding.
follow_relaunches <- function(profiler) {
  plan <- future_plan()
  backend <- if (inherits(plan, "cluster")) future_backend(plan)
  nodes <- backend[["workers"]]
  if (!inherits(backend, "FutureBackend") || !identical(nodes[[1]], profiler$workers[[1]]$node)) {
    return()
  }
  rm("workers", envir = backend)
  makeActiveBinding("workers", env = backend, function(replacement) {
    if (!missing(replacement)) {
      before <- nodes
      nodes <<- replacement
      take_relaunched(profiler, before, replacement)
    }
    nodes
  })
  profiler$backend <- backend
}

stop_following_relaunches <- function(profiler) {
  backend <- profiler$backend
  profiler$backend <- NULL
  if (!is.null(backend) && exists("workers", backend, inherits = FALSE)) {
    nodes <- backend[["workers"]]
    rm("workers", envir = backend)
    backend[["workers"]] <- nodes
  }
}

take_relaunched <- function(profiler, before, after) {
  if (length(before) != length(after) || profiler$pid != Sys.getpid()) {
    return()
  }
  for (i in seq_along(after)) {
    if (!identical(before[[i]][["con"]], after[[i]][["con"]])) {
      for (worker in active_workers(profiler)) {
        if (identical(worker$node[["con"]], before[[i]][["con"]])) {
          drop_worker(
            profiler,
            worker,
            "has died, and future started another, which has a run of its own."
          )
        }
      }
      add_worker(profiler, new_worker(after[[i]], i))
    }
  }
}
