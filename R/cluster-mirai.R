# Calls on mirai's daemons. mirai keeps each task's answer apart, but chooses the daemon itself.

has_mirai_daemons <- function() {
  isNamespaceLoaded("mirai") &&
    utils::packageVersion("mirai") >= "2.5.0" &&
    mirai::daemons_set() &&
    mirai::info()[["connections"]] > 0
}

# A node for each daemon of mirai::daemons(). Its `key` is its process_key(), or NA if it is busy.
mirai_daemons <- function() {
  keys <- rep(NA, mirai::info()[["connections"]])
  if (dispatcher_falls_idle()) {
    tasks <- mirai::everywhere(paste(Sys.info()[["nodename"]], Sys.getpid()))
    await_mirai_tasks(tasks, length(tasks), waits_s[["free"]])
    keys <- lapply(tasks, function(task) if (is.null(mirai_failure(task))) task$data else NA)
  }
  structure(
    lapply(keys, function(key) structure(list(key = key), class = "miraiDaemon")),
    class = "cluster"
  )
}

# A dispatcher holds back all later tasks until every daemon has run everywhere()'s. So while
# one daemon is busy, none can be asked.
dispatcher_falls_idle <- function() {
  is_idle <- function() sum(mirai::info()[c("awaiting", "executing")], na.rm = TRUE) == 0
  wait_until(is_idle, waits_s[["free"]])
}

# Runs on every daemon, which may lack RCUDA.
on_mirai_daemon <- function(keys, code) {
  node <- match(paste(Sys.info()[["nodename"]], Sys.getpid()), keys)
  list(node = node, value = if (!is.na(node)) eval(code[[node]], baseenv()))
}

# Only everywhere() is sure to reach each daemon that a dispatcher serves. It also leaves their
# streams of random numbers alone.
call_mirai_daemons <- function(nodes, code, n_free, wait_s) {
  keys <- vapply(nodes, function(node) as.character(node$key), "")
  call <- as.call(list(bare_function(on_mirai_daemon), keys, call("quote", code)))
  tasks <- if (mirai::daemons_set()) unclass(mirai::everywhere(call))
  await_mirai_tasks(tasks, min(n_free, length(tasks)), wait_s)
  failures <- lapply(tasks, mirai_failure)
  failure <- if (is.null(tasks)) {
    "stopped"
  } else if ("busy" %in% failures) {
    "busy"
  } else {
    "died"
  }
  answers <- lapply(keys, function(key) list(failure = if (is.na(key)) "busy" else failure))
  for (task in tasks[lengths(failures) == 0]) {
    if (!is.na(task$data$node)) answers[[task$data$node]] <- task$data["value"]
  }
  answers
}

# The daemons of mirai::make_cluster() get tasks in turn, so a task for every node reaches them all.
call_mirai_nodes <- function(nodes, code, n_free, wait_s) {
  submit <- function(node, code) {
    tryCatch(
      mirai::mirai(
        list(value = eval(code, baseenv())),
        .args = list(code = code),
        .compute = attr(node, "id")
      ),
      error = function(error) list(data = list(failure = "stopped"))
    )
  }
  tasks <- Map(submit, nodes, code)
  await_mirai_tasks(tasks, n_free, wait_s)
  lapply(tasks, function(task) {
    failure <- mirai_failure(task)
    if (is.null(failure)) task$data else list(failure = failure)
  })
}

await_mirai_tasks <- function(tasks, n_wanted, wait_s) {
  wait_until(function() sum(!vapply(tasks, mirai::unresolved, NA)) >= n_wanted, wait_s, 0.002)
}

mirai_failure <- function(task) {
  if (mirai::unresolved(task)) {
    "busy"
  } else if (mirai::is_error_value(task$data)) {
    "died"
  }
}
