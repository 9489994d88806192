# Requests to a profiler's workers, and what becomes of one that cannot answer.

new_worker <- function(node, process, folder) {
  new_object(
    node = node,
    process = process, # "worker 1"
    host = node[["host"]], # and from its first reply, its own name for the host
    pid = NULL,
    log = NULL, # its log's path on its host, once it has a profiler
    copy = tempfile("copy", folder), # the caller's copy of that log
    size = 0, # the log's size at the last stop
    settled = 0, # how many of those bytes will not change
    reply = NULL, # its latest
    is_active = TRUE, # it has not been dropped
    is_late = FALSE # it was too busy to answer the last request
  )
}

# For each state of a node, what completes "Worker 1 ...".
unreachable <- c(
  busy = "was busy with a task. Wait for its result first.",
  died = "has died.",
  stopped = "was stopped. Stop the cluster after the profile."
)

why_unreachable <- function(worker, state) {
  if (state == "busy" && inherits(worker$node, "miraiDaemon")) {
    return("could not be reached, as a daemon was busy with a task. Wait for its result first.")
  }
  unreachable[[state]]
}

active_workers <- function(profiler) {
  Filter(function(worker) worker$is_active, profiler$cluster$workers)
}

worker_title <- function(worker) {
  place <- c(worker$host, sprintf("pid %d", worker$pid))
  paste0(sub("^w", "W", worker$process), if (length(place) > 0) sprintf(" (%s)", toString(place)))
}

probe_workers <- function(profiler) {
  workers <- profiler$cluster$workers
  is_wanted <- vapply(workers, function(worker) worker$is_active || !is.null(worker$log), NA)
  probe_nodes(lapply(workers, `[[`, "node"), is_wanted)
}

# Raise it when requests or replies change.
worker_protocol <- 2L

# Runs on a worker, which may lack RCUDA. A reply's `refusal` completes "Worker 1 ...".
reply_to_caller <- function(request) {
  rcuda <- if (requireNamespace("RCUDA", quietly = TRUE)) asNamespace("RCUDA")
  reply <- if (is.null(rcuda)) {
    list(refusal = "lacks RCUDA. Install it there.")
  } else if (!identical(rcuda$worker_protocol, request$protocol)) {
    refusal <- "has RCUDA %s, which cannot take part. Install the caller's version there."
    list(refusal = sprintf(refusal, getNamespaceVersion(rcuda)))
  } else {
    rcuda$serve_request(request)
  }
  c(reply, list(host = Sys.info()[["nodename"]], pid = Sys.getpid()))
}

# Returns call_nodes()'s answers. The `token` tells this profiler's requests from an earlier one's.
send_request <- function(profiler, request, states) {
  request <- c(request, list(protocol = worker_protocol, token = basename(profiler$folder)))
  reply <- bare_function(reply_to_caller)
  code <- lapply(profiler$cluster$workers, function(worker) {
    own <- list(process = worker$process, title = worker_title(worker))
    as.call(list(reply, c(request, own, offset = file.size(worker$copy))))
  })
  call_nodes(lapply(profiler$cluster$workers, `[[`, "node"), code, states)
}

# Sets up a profiler on each free worker. Those whose state is "unwanted" are left as they are.
open_workers <- function(profiler, states) {
  answers <- if ("free" %in% states) {
    send_request(profiler, profiler$cluster$opening, replace(states, states == "busy", "unwanted"))
  } else {
    lapply(states, function(state) list(failure = state))
  }
  for (i in which(states != "unwanted")) {
    worker <- profiler$cluster$workers[[i]]
    reply <- answers[[i]]$value
    if (is.null(reply)) {
      state <- if (states[i] == "busy") "busy" else answers[[i]]$failure %||% "died"
      drop_worker(profiler, worker, why_unreachable(worker, state))
    } else {
      list2env(list(host = reply$host, pid = reply$pid, log = reply$log), worker)
      take_reply(profiler, worker, reply)
    }
  }
}

# Sets each active worker's `reply`, or `is_late`, or drops it.
ask_workers <- function(profiler, request, states) {
  answers <- send_request(profiler, request, states)
  for (i in which(vapply(profiler$cluster$workers, `[[`, NA, "is_active"))) {
    worker <- profiler$cluster$workers[[i]]
    failure <- answers[[i]]$failure
    worker$is_late <- identical(failure, "busy")
    if (is.null(failure)) {
      take_reply(profiler, worker, answers[[i]]$value)
    } else if (!worker$is_late) {
      # A worker that was stopped finishes its log as it quits.
      has_quit <- function() !has_local_log(worker) || ends_in_stop(worker$log)
      wait_until(has_quit, if (failure == "stopped") waits_s[["travel"]] else 0)
      drop_worker(profiler, worker, why_unreachable(worker, failure))
    }
  }
}

take_reply <- function(profiler, worker, reply) {
  worker$reply <- reply
  note_problems(profiler, reply$problems)
  if (!is.null(reply$refusal)) drop_worker(profiler, worker, reply$refusal)
}

has_local_log <- function(worker) {
  !is.null(worker$log) && dirname(worker$log) == dirname(worker$copy) && file.exists(worker$log)
}

drop_worker <- function(profiler, worker, reason) {
  is_kept <- has_local_log(worker) && file.copy(worker$log, worker$copy, overwrite = TRUE)
  worker$is_active <- FALSE
  text <- paste(c(worker_title(worker), reason, if (is_kept) kept_note), collapse = " ")
  note_problem(profiler, "worker", text)
}
