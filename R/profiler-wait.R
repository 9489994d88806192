seconds_now <- function() {
  proc.time()[["elapsed"]]
}

# Returns whether `is_done()` came true in time.
wait_until <- function(is_done, seconds = Inf, poll_s = 0.01) {
  deadline <- seconds_now() + seconds
  while (!is_done()) {
    if (seconds_now() > deadline) {
      return(FALSE)
    }
    Sys.sleep(poll_s)
  }
  TRUE
}
