# Requests to a profiler's workers, and what becomes of one that cannot answer.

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
  Filter(function(worker) worker$is_active, profiler$workers)
}

worker_title <- function(worker) {
  place <- c(worker$host, sprintf("pid %d", worker$pid))
  paste0(sub("^w", "W", worker$process), if (length(place) > 0) sprintf(" (%s)", toString(place)))
}

probe_workers <- function(profiler) {
  workers <- profiler$workers
  is_wanted <- vapply(workers, function(worker) worker$is_active || !is.null(worker$log), NA)
  probe_nodes(lapply(workers, `[[`, "node"), is_wanted)
}

send_request <- function(profiler, request, states) {
  reply <- bare_function(reply_to_caller)
  code <- lapply(profiler$workers, function(worker) {
    common <- list(protocol = worker_protocol, token = profiler$token, process = worker$process)
    as.call(list(reply, c(request, common)))
  })
  call_nodes(lapply(profiler$workers, `[[`, "node"), code, states)
}

# Sets each active worker's `reply`, or `is_late`, or drops it. A reply says whose it is, as under
# mirai it may come through any node.
ask_workers <- function(profiler, request, states) {
  answers <- send_request(profiler, request, states)
  replies <- Filter(length, lapply(answers, `[[`, "value"))
  keys <- vapply(replies, function(reply) process_key(reply$host, reply$pid), "")
  for (i in which(vapply(profiler$workers, `[[`, NA, "is_active"))) {
    worker <- profiler$workers[[i]]
    state <- c(answers[[i]]$failure, unlist(lapply(answers, `[[`, "failure")), "died")[1]
    worker$is_late <- !worker$key %in% keys && state == "busy"
    for (reply in replies[keys == worker$key]) {
      take_reply(profiler, worker, reply)
    }
    if (!worker$key %in% keys && !worker$is_late) {
      if (state == "stopped") {
        await_last_stop(worker)
      }
      drop_worker(profiler, worker, why_unreachable(worker, state))
    }
  }
}

take_reply <- function(profiler, worker, reply) {
  worker$reply <- reply
  relay_problems(profiler, worker_title(worker), reply$problems)
  note_absence(profiler, sprintf("%s %s", worker_title(worker), reply$remark))
  if (!is.null(reply$refusal)) drop_worker(profiler, worker, reply$refusal)
}

has_local_log <- function(worker) {
  !is.null(worker$log) && dirname(worker$log) == dirname(worker$copy) && file.exists(worker$log)
}

# A worker finishes its log as it quits.
await_last_stop <- function(worker) {
  deadline <- seconds_now() + waits_s[["travel"]]
  while (has_local_log(worker) && !ends_in_stop(worker$log) && seconds_now() < deadline) {
    Sys.sleep(0.01)
  }
}

drop_worker <- function(profiler, worker, reason) {
  is_kept <- has_local_log(worker) && file.copy(worker$log, worker$copy, overwrite = TRUE)
  worker$is_active <- FALSE
  note_absence(
    profiler,
    paste(c(worker_title(worker), reason, if (is_kept) kept_note), collapse = " ")
  )
}
