# The warnings after a program has ended, and what its profile says of it.

findings_path <- function(program) {
  file.path(program$parts, "findings")
}

# What src/inject/report.c wrote, for every process.
read_findings <- function(program) {
  path <- findings_path(program)
  lines <- if (file.exists(path)) readLines(path, warn = FALSE) else character()
  fields <- strsplit(lines, ",", fixed = TRUE, useBytes = TRUE)
  fields <- matrix(as.character(unlist(fields[lengths(fields) == 4])), nrow = 4)
  decode <- function(text) if (text == "%00") "" else utils::URLdecode(text)
  new_frame(list(
    name = fields[1, ],
    kind = fields[2, ],
    code = as.integer(fields[3, ]),
    message = vapply(fields[4, ], decode, "", USE.NAMES = FALSE)
  ))
}

# As the profiler in this process would give it, with the first finding of each name.
as_profiler_report <- function(findings) {
  report <- lapply(split(findings, findings$name), function(found) as.list(found[1, ]))
  report$hit_limit <- "hit_limit" %in% findings$name
  report$chose_none <- "chose_none" %in% findings$name && !"chose_some" %in% findings$name
  report
}

warn_of_program <- function(program) {
  ending <- program$ending
  if (isTRUE(ending$status != 0)) {
    warn_rcuda(
      "program",
      describe_ending(program$command, ending$status, ending$signal),
      "The profile has what was logged until then.",
      status = ending$status,
      signal = ending$signal
    )
  }
  program$report <- as_profiler_report(program$findings)
  failure <- program$report$opening
  if (!is.null(failure)) {
    n_failed <- sum(program$findings$name == "opening")
    warn_rcuda(failure$kind, describe_unprofiled(n_failed), failure$message)
  }
  warn_of_report(program)
  if (program$n_outliving > 0) {
    warn_rcuda(
      "truncated",
      sprintf(
        "The program left %s running.",
        count_of(program$n_outliving, "process", "processes")
      ),
      "Later work is not in the profile. Make the program wait for what it starts."
    )
  }
  if (isTRUE(program$keeps_parts)) {
    cure <- sprintf(
      "The profile was read from the processes' own logs, in %s.",
      quoted(program$parts)
    )
    warn_rcuda("io", conditionMessage(program$joining), cure, file = program$joining$file)
  }
}

describe_ending <- function(command, status, signal) {
  ifelse(
    is.na(signal),
    sprintf("%s exited with status %d.", quoted(command), status),
    sprintf(
      "%s was killed by signal %d (%s).",
      quoted(command),
      status - 128L,
      encodeString(signal)
    )
  )
}

describe_unprofiled <- function(count) {
  sprintf("The profiler could not start in %s.", count_of(count, "process", "processes"))
}

# Whether it was made by profileProgram() or a job script, which see nothing of R.
is_injected_profile <- function(x) {
  "# RCUDA_INJECTED 1" %in% side_tables(x)$header$line
}

program_columns <- list(
  command = NA_character_,
  status = NA_integer_,
  signal = NA_character_,
  profiled = NA_integer_,
  unprofiled = NA_integer_
)

# `programs` is a profile's table `program`, or NULL.
program_notes <- function(programs) {
  programs <- typed_table(programs, program_columns)
  failed <- take_rows(programs, which(programs$status != 0))
  n_unprofiled <- sum(programs$unprofiled, na.rm = TRUE)
  c(
    if (nrow(failed) > 0) unique(describe_ending(failed$command, failed$status, failed$signal)),
    if (n_unprofiled > 0) describe_unprofiled(n_unprofiled)
  )
}

why_program_is_empty <- function(programs, events) {
  if (is.null(programs)) {
    return(NULL)
  }
  if (isTRUE(sum(programs$profiled) == 0)) {
    if (isTRUE(sum(programs$unprofiled) == 0)) {
      paste(
        "No process of the program initialised CUDA, as far as RCUDA saw. If one should have, run",
        "cudaDoctor(), and check that no container or remote shell drops the environment variables."
      )
    } else {
      character()
    }
  } else if (count_events(events, "start") == 0 && !has_window(events)) {
    "Capture never began: the program did not call cudaProfilerStart(), or ended within `delay`."
  }
}
