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
