# The caller's side of cudaProfiler(cluster = ).

# Returns an environment for each node, or NULL for none.
as_workers <- function(cluster) {
  if (isTRUE(cluster)) {
    cluster <- active_cluster()
  }
  if (is.null(cluster) || isFALSE(cluster)) {
    return(NULL)
  }
  if (!inherits(cluster, "cluster") || length(cluster) == 0) {
    stop_argument("cluster", "a cluster, as parallel::makeCluster() returns, or TRUE", cluster)
  }
  nodes <- unclass(cluster)
  is_repeat <- duplicated(lapply(seq_along(nodes), function(i) nodes[[i]][["con"]] %||% -i))
  lapply(which(!is_repeat), function(i) new_worker(nodes[[i]], i))
}

new_worker <- function(node, number) {
  fields <- list(node = node, process = paste("worker", number), host = node[["host"]])
  list2env(c(fields, is_active = TRUE, is_late = FALSE, settled = 0), parent = emptyenv())
}

active_cluster <- function() {
  plan <- future_plan()
  if (inherits(plan, "cluster")) {
    # A plan with one worker may run its futures in the caller, and then has none.
    workers <- future_backend(plan)[["workers"]]
    return(if (inherits(workers, "cluster")) workers)
  }
  # Its children are profiled with no cluster.
  if (inherits(plan, "multicore")) {
    return(NULL)
  }
  parallel::getDefaultCluster() %||%
    (if (has_mirai_daemons()) mirai_daemons()) %||%
    stop_rcuda(
      "argument",
      "`cluster` is TRUE, but there is no future plan with workers, no default cluster and no mirai daemon.",
      "Give the cluster itself, or first call future::plan(), parallel::setDefaultCluster() or mirai::daemons()."
    )
}

# Whether R has workers that could do the GPU's work. A cluster's connections are sockets that R accepted.
has_workers <- function() {
  is_accepted <- function(number) {
    connection <- summary(getConnection(number))
    connection$class == "sockconn" && startsWith(connection$description, "<-")
  }
  inherits(future_plan(), "cluster") ||
    has_mirai_daemons() ||
    any(vapply(getAllConnections(), is_accepted, NA))
}

# `open_own()` sets up the caller's own capture, which it can do without.
open_with_workers <- function(profiler, open_own, workers, config, arguments) {
  finish_open_profiler()
  tryCatch(open_own(), rcuda_error = function(error) {
    if (inherits(error, c("rcuda_io", "rcuda_argument"))) {
      stop(error)
    }
    note_own_failure(profiler, error)
    profiler$has_log <- FALSE
  })
  list2env(list(workers = workers, token = basename(profiler$folder)), profiler)
  previous <- the$profiler
  the$profiler <- profiler
  on.exit({
    suppressWarnings(finish_open_profiler())
    the$profiler <- previous
  })
  dir.create(profiler$folder, mode = "0700", recursive = TRUE)
  profiler$opening <- list(
    command = "open",
    config = config,
    arguments = arguments,
    host = Sys.info()[["nodename"]],
    folder = profiler$folder
  )
  open_workers(profiler, probe_workers(profiler))
  follow_relaunches(profiler)
  if (!is.null(profiler$own_failure)) {
    if (length(active_workers(profiler)) == 0) {
      causes <- c(conditionMessage(profiler$own_failure), profiler$absences)
      stop_rcuda("no_device", "Neither the caller nor any worker can be profiled.", causes)
    }
    profiler$has_log <- TRUE
    write_empty_run(profiler$path, arguments$format)
  }
  on.exit()
}

note_own_failure <- function(profiler, error) {
  profiler$own_failure <- error
  if (!inherits(error, "rcuda_no_device")) {
    reason <- gsub("\n", " ", conditionMessage(error))
    note_absence(profiler, paste("The caller could not be profiled.", reason))
  }
}

# Those whose state is "unwanted" have been opened before.
open_workers <- function(profiler, states) {
  workers <- profiler$workers
  answers <- if ("free" %in% states) {
    send_request(profiler, profiler$opening, replace(states, states == "busy", "unwanted"))
  } else {
    lapply(states, function(state) list(failure = state))
  }
  seen <- character()
  for (i in which(states != "unwanted")) {
    workers[[i]]$copy <- tempfile("copy", profiler$folder)
    reply <- answers[[i]]$value
    key <- process_key(reply$host, reply$pid)
    if (is.null(reply) || key %in% seen) {
      state <- if (states[i] == "busy") "busy" else answers[[i]]$failure %||% "died"
      drop_worker(profiler, workers[[i]], why_unreachable(workers[[i]], state))
    } else {
      list2env(list(host = reply$host, pid = reply$pid, key = key, log = reply$log), workers[[i]])
      take_reply(profiler, workers[[i]], reply)
    }
    seen <- c(seen, key)
  }
}

# The other workers may be at work, and are left alone.
add_worker <- function(profiler, worker) {
  states <- c(rep("unwanted", length(profiler$workers)), "free")
  profiler$workers <- c(profiler$workers, worker)
  open_workers(profiler, states)
  if (worker$is_active && isTRUE(profiler$workers_run)) {
    reply <- send_request(profiler, list(command = "start"), states)[[length(states)]]$value
    if (!is.null(reply)) take_reply(profiler, worker, reply)
  }
}

start_with_workers <- function(profiler) {
  ask_workers(profiler, list(command = "start"), probe_workers(profiler))
  profiler$workers_run <- TRUE
  if (captures_here(profiler)) {
    tryCatch(start_own_capture(), rcuda_error = function(error) {
      profiler$report <- NULL
      note_own_failure(profiler, error)
    })
  }
}

stop_workers <- function(profiler, finish) {
  if (is.null(profiler$workers) || !(finish || isTRUE(profiler$workers_run))) {
    return()
  }
  if (finish) {
    stop_following_relaunches(profiler)
  }
  states <- probe_workers(profiler)
  ask_workers(profiler, list(command = "stop", finish = finish), states)
  fetch_logs(profiler, states)
  profiler$workers_run <- FALSE
  for (worker in Filter(function(worker) worker$is_late, active_workers(profiler))) {
    if (finish) {
      drop_worker(profiler, worker, why_unreachable(worker, "busy"))
    } else {
      note_absence(profiler, paste(worker_title(worker), "was busy, so its log is not up to date."))
    }
  }
  if (finish) {
    send_request(profiler, list(command = "close"), states)
  }
}

# Brings each copy up to date, a compressed piece at a time.
fetch_logs <- function(profiler, states) {
  answering <- function() Filter(function(worker) !worker$is_late, active_workers(profiler))
  for (worker in answering()) {
    file.create(worker$copy[!file.exists(worker$copy)])
    truncate_file(worker$copy, worker$settled)
    worker$settled <- worker$reply$settled
    worker$size <- worker$reply$size
  }
  is_behind <- function(worker) isTRUE(file.size(worker$copy) < worker$size)
  while (length(behind <- Filter(is_behind, answering())) > 0) {
    offsets <- lapply(behind, function(worker) file.size(worker$copy))
    names(offsets) <- vapply(behind, `[[`, "", "key")
    ask_workers(profiler, list(command = "read", offsets = offsets), states)
    for (worker in Filter(function(worker) worker$key %in% names(offsets), answering())) {
      append_piece(worker$copy, memDecompress(worker$reply$piece, "gzip"))
      if (file.size(worker$copy) == offsets[[worker$key]]) {
        drop_worker(profiler, worker, "has a log that could not be copied. Check both disks.")
      }
    }
  }
}

append_piece <- function(path, bytes) {
  connection <- file(path, "ab")
  on.exit(close(connection))
  writeBin(bytes, connection)
}
