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
  first_node <- profiler$cluster$workers[[1]]$node
  if (!inherits(backend, "FutureBackend") || !identical(nodes[[1]], first_node)) {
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
  profiler$cluster$backend <- backend
}

stop_following_relaunches <- function(cluster) {
  backend <- cluster$backend
  cluster$backend <- NULL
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
  is_same <- function(node, other) identical(node[["con"]], other[["con"]])
  for (i in which(!mapply(is_same, before, after))) {
    for (worker in Filter(function(old) is_same(old$node, before[[i]]), active_workers(profiler))) {
      reason <- "has died, and future started another, which has a run of its own."
      drop_worker(profiler, worker, reason)
    }
    add_worker(profiler, new_worker(after[[i]], paste("worker", i), profiler$folder))
  }
}

# The other workers may be at work, and are left alone.
add_worker <- function(profiler, worker) {
  states <- c(rep("unwanted", length(profiler$cluster$workers)), "free")
  profiler$cluster$workers <- c(profiler$cluster$workers, worker)
  open_workers(profiler, states)
  if (worker$is_active && profiler$is_running) {
    reply <- send_request(profiler, list(command = "start"), states)[[length(states)]]$value
    if (!is.null(reply)) take_reply(profiler, worker, reply)
  }
}
