# list(value, error, warnings, messages), for code whose conditions must be looked at later.
outcome_of <- function(code) {
  result <- list(warnings = list(), messages = character())
  result$value <- tryCatch(
    withCallingHandlers(
      code,
      warning = function(warning) {
        result$warnings <<- c(result$warnings, list(warning))
        invokeRestart("muffleWarning")
      },
      message = function(message) {
        result$messages <<- c(result$messages, conditionMessage(message))
        invokeRestart("muffleMessage")
      }
    ),
    error = function(error) {
      result$error <<- error
      NULL
    },
    interrupt = function(interrupt) {
      result$error <<- interrupt
      NULL
    }
  )
  result
}

# As outcome_of(), with what the code wrote to the standard error as `stderr`.
outcome_with_stderr <- function(code) {
  lines <- utils::capture.output(outcome <- outcome_of(code), type = "message")
  c(outcome, stderr = paste(lines, collapse = "\n"))
}

warning_classes <- function(outcome) {
  vapply(outcome$warnings, function(warning) class(warning)[1], "")
}

expect_condition_like <- function(condition, class, pattern) {
  testthat::expect_s3_class(condition, class)
  testthat::expect_match(conditionMessage(condition), pattern)
}

# What print() says, as one line.
printed <- function(x) {
  gsub("\\s+", " ", paste(utils::capture.output(print(x)), collapse = " "))
}
