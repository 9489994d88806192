# Calls on a cluster's nodes. A call never hangs, never takes the answer to one of the user's tasks,
# and never leaves an answer of its own for the user to find.

# How long a node may take to show that it is free, then to answer, and how long an answer may travel.
waits_s <- c(free = 3, answer = 300, travel = 1)

# Each node's state: "free", "busy", "died" or "stopped". Those that are not wanted are "unwanted".
probe_nodes <- function(nodes, is_wanted) {
  is_mirai <- inherits(nodes[[1]], "miraiDaemon")
  if (is_mirai && !dispatcher_falls_idle(nodes[[1]]$compute)) {
    return(rep("busy", length(nodes)))
  }
  states <- ifelse(is_wanted | is_mirai, "free", "unwanted")
  answers <- call_nodes(nodes, vector("list", length(nodes)), states, waits_s[["free"]])
  vapply(answers, function(answer) answer$failure %||% "free", "")
}

# Evaluates each node's element of `code` there. Returns for each a list with its `value`, or with
# a state as its `failure`. A busy node is not waited for, and evaluates it when it gets to it.
call_nodes <- function(nodes, code, states, wait_s = waits_s[["answer"]]) {
  if (inherits(nodes[[1]], "miraiDaemon")) {
    return(call_mirai_daemons(nodes, code, sum(states == "free"), wait_s))
  }
  answers <- lapply(states, function(state) list(failure = state))
  is_free <- states == "free"
  if (inherits(nodes[[1]], c("SOCKnode", "SOCK0node"))) {
    Map(tell_socket_node, nodes[states == "busy"], code[states == "busy"])
    answers[is_free] <- call_socket_nodes(nodes[is_free], code[is_free], wait_s)
  } else {
    answers[is_free] <- Map(call_other_node, nodes[is_free], code[is_free])
  }
  answers
}

# A function as it is sent: with no source, byte code or namespace.
bare_function <- function(fun) {
  as.function(as.list(utils::removeSource(fun)), baseenv())
}

# Such as snow's MPI nodes, which cannot be asked whether they are busy.
call_other_node <- function(node, code) {
  cluster <- structure(list(node), class = "cluster")
  tryCatch(
    list(value = parallel::clusterCall(cluster, eval, code, baseenv())[[1]]),
    error = function(error) list(failure = "died")
  )
}
