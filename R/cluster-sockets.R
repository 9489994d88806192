# A socket node answers its calls in order, and nothing says whether it owes the user an answer. So:
# * a node keeps our answer to itself once another message waits behind our call, and we give up on
#   a call by sending one;
# * what arrives before our answer is the user's, and the node is asked to send it again.

# Runs on a node, which may lack RCUDA. To keep its answer back it signals an interrupt, after which
# parallel's loop sends none.
on_socket_node <- function(code, is_wanted, resent) {
  connection <- dynGet("master")$con
  value <- tryCatch(list(value = eval(code, baseenv())), error = function(error) {
    list(failure = "died")
  })
  for (message in resent) {
    serialize(message, connection)
  }
  if (!is_wanted || socketSelect(list(connection), timeout = 0)) {
    signalCondition(structure(list(), class = c("interrupt", "condition")))
  }
  value
}

call_socket_nodes <- function(nodes, code, wait_s) {
  calls <- lapply(nodes, new_socket_call)
  on.exit(give_up_calls(calls))
  Map(send_call, calls, code)
  await_calls(calls, wait_s)
  on.exit()
  give_up_calls(calls)
  lapply(calls, function(call) call$answer %||% list(failure = "busy"))
}

tell_socket_node <- function(node, code) {
  send_call(new_socket_call(node), code, is_wanted = FALSE)
}

new_socket_call <- function(node) {
  the$n_calls <- sum(the$n_calls, 1)
  # A closed connection's number may have gone to another since.
  present <- tryCatch(getConnection(node$con), error = function(error) NULL)
  is_open <- identical(attr(present, "conn_id"), attr(node$con, "conn_id"))
  new_object(
    connection = node$con,
    tag = paste("RCUDA", the$n_calls), # which the node's answer repeats
    is_awaited = FALSE,
    answer = if (!is_open) list(failure = "stopped"),
    held = list() # the user's answers that came before ours
  )
}

# Evaluates `transfer`, which fails if the node has died.
on_connection <- function(call, transfer) {
  tryCatch(transfer, error = function(error) {
    call$answer <- call$answer %||% list(failure = "died")
    call$is_awaited <- FALSE
    NULL
  })
}

send_call <- function(call, code, is_wanted = TRUE, resent = list()) {
  if (is.null(call$answer$failure) || length(resent) > 0) {
    arguments <- list(code, is_wanted, resent)
    data <- list(fun = bare_function(on_socket_node), args = arguments, tag = call$tag)
    call$is_awaited <- is_wanted
    send_message(call, list(type = "EXEC", data = data))
  }
}

send_message <- function(call, message) {
  on_connection(call, serialize(message, call$connection))
}

awaited <- function(calls) {
  Filter(function(call) call$is_awaited, calls)
}

await_calls <- function(calls, wait_s) {
  deadline <- seconds_now() + wait_s
  while (length(calls <- awaited(calls)) > 0 && (left_s <- deadline - seconds_now()) > 0) {
    is_ready <- socketSelect(lapply(calls, `[[`, "connection"), timeout = min(left_s, 1))
    lapply(calls[is_ready], receive_message)
  }
}

receive_message <- function(call) {
  message <- on_connection(call, unserialize(call$connection))
  if (identical(message$tag, call$tag)) {
    call$answer <- message$value
    call$is_awaited <- FALSE
  } else if (inherits(message$value, "immediateCondition")) {
    # A future's progress. Whoever reads it from the connection must signal it.
    if (inherits(message$value, "message")) {
      message(message$value)
    } else {
      signalCondition(message$value)
    }
  } else if (!is.null(message)) {
    call$held <- c(call$held, list(message))
  }
}

give_up_calls <- function(calls) {
  # Nodes ignore a message of a type that they do not know.
  lapply(awaited(calls), send_message, list(type = "NEVER MIND"))
  await_calls(calls, waits_s[["travel"]])
  for (call in Filter(function(call) length(call$held) > 0, calls)) {
    # The user's answers must stay in order, so those that are still to come are waited for.
    if (call$is_awaited) {
      send_call(call, NULL)
      await_calls(list(call), waits_s[["answer"]])
    }
    send_call(call, NULL, is_wanted = FALSE, resent = call$held)
  }
}
