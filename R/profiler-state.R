# The profiler's state. `the$profiler` is the latest one, whether or not it is still open.

# A mutable object. Its fields can be changed, but adding one is an error.
new_object <- function(...) {
  object <- list2env(list(...), parent = emptyenv())
  lockEnvironment(object)
  object
}

new_profiler <- function(path, max_operations, folder = tempfile("rcuda")) {
  new_object(
    path = path, # the log
    folder = folder, # for other processes' logs; it is made when there are some
    max_operations = max_operations,
    pid = Sys.getpid(), # a forked child inherits the profiler, and must leave it alone
    session = NULL, # new_session(), if this process could open one
    cluster = NULL, # new_cluster(), while workers are profiled
    process = NULL, # in a worker, its name: "worker 1"
    is_running = FALSE, # between a start and a stop
    own_bytes = NULL, # the log's size before other processes' logs were appended
    problems = list(), # warnings, named by their messages
    warned = character(), # the messages of those that have been given
    displaced_log = NULL, # the log of a paused profiler that profileCUDA() finished
    is_over = FALSE, # the profiled expression or program has ended
    has_failed = FALSE, # it ended in an error or an interrupt
    profile = NULL, # what was read from the log after that
    was_given = FALSE # lastCUDAProfile() has been called
  )
}

has_open_session <- function(profiler) {
  !is.null(profiler$session) && .Call(rcuda_c_profiler_is_open)
}

profiler_is_open <- function() {
  profiler <- the$profiler
  identical(profiler$pid, Sys.getpid()) &&
    (!is.null(profiler$cluster) || has_open_session(profiler))
}

is_capturing <- function() {
  profiler_is_open() && the$profiler$is_running
}

check_not_in_expression <- function() {
  if (identical(the$expression_pid, Sys.getpid())) {
    cure <- "Remove the inner call: the outer one captures its work."
    stop_rcuda("busy", "profileCUDA() is already running.", cure)
  }
}

check_not_benchmarking <- function() {
  if (identical(the$bench_pid, Sys.getpid())) {
    cure <- "Take the inner call out of the expression that is timed."
    stop_rcuda("busy", "cudaBench() is running, and is using the profiler.", cure)
  }
}
