# Calls on mirai's daemons. mirai keeps each task's answer apart, but chooses the daemon itself. So
# every call goes to all daemons, and each picks out its own code by its key: its host and pid.

has_mirai_daemons <- function() {
  isNamespaceLoaded("mirai") &&
    utils::packageVersion("mirai") >= "2.5.0" &&
    mirai::daemons_set() &&
    mirai::info()[["connections"]] > 0
}

# A cluster with a node for each daemon of the compute profile `compute`. A busy one's `key` is NA.
mirai_daemons <- function(compute = NULL, n = mirai::info(compute)[["connections"]]) {
  keys <- if (dispatcher_falls_idle(compute)) {
    key <- quote(paste(Sys.info()[["nodename"]], Sys.getpid()))
    unique(unlist(mirai_values(on_all_daemons(key, compute, n, waits_s[["free"]]))))
  }
  new_node <- function(key) structure(list(key = key, compute = compute), class = "miraiDaemon")
  structure(lapply(as.character(keys)[seq_len(max(n, length(keys)))], new_node), class = "cluster")
}

# A dispatcher holds back all later tasks until every daemon has run everywhere()'s. So while
# one daemon is busy, none can be asked.
dispatcher_falls_idle <- function(compute) {
  is_idle <- function() sum(mirai::info(compute)[c("awaiting", "executing")], na.rm = TRUE) == 0
  wait_until(is_idle, waits_s[["free"]])
}

# Returns the tasks once `n_wanted` have ended, or NULL if the daemons were stopped. Only everywhere()
# is sure to reach each daemon. It also leaves their streams of random numbers alone.
on_all_daemons <- function(call, compute, n_wanted, wait_s) {
  tasks <- if (mirai::daemons_set(compute)) unclass(mirai::everywhere(call, .compute = compute))
  n_ended <- function() sum(!vapply(tasks, mirai::unresolved, NA))
  wait_until(function() n_ended() >= min(n_wanted, length(tasks)), wait_s, 0.002)
  tasks
}

# Those of the tasks that have succeeded.
mirai_values <- function(tasks) {
  values <- lapply(Filter(Negate(mirai::unresolved), tasks), function(task) task$data)
  Filter(Negate(mirai::is_error_value), values)
}

# Runs on every daemon, which may lack RCUDA.
on_mirai_daemon <- function(keys, code) {
  node <- match(paste(Sys.info()[["nodename"]], Sys.getpid()), keys)
  list(node = node, value = if (!is.na(node)) eval(code[[node]], baseenv()))
}

call_mirai_daemons <- function(nodes, code, n_free, wait_s) {
  keys <- vapply(nodes, `[[`, "", "key")
  call <- as.call(list(bare_function(on_mirai_daemon), keys, call("quote", code)))
  tasks <- on_all_daemons(call, nodes[[1]]$compute, n_free, wait_s)
  is_busy <- is.na(keys) | any(vapply(tasks, mirai::unresolved, NA))
  failures <- ifelse(is_busy, "busy", "died")
  answers <- lapply(replace(failures, is.null(tasks), "stopped"), function(x) list(failure = x))
  for (result in mirai_values(tasks)) {
    if (!is.na(result$node)) answers[[result$node]] <- result["value"]
  }
  answers
}
