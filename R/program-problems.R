# What went wrong in a profiled program and its processes.

# Each process's injected library adds lines to this file: see src/inject/report.c.
status_path <- function(program) {
  file.path(program$profiler$folder, "status")
}

# As a session in this process would give it. A name is there once for each process that had it.
read_program_status <- function(program) {
  lines <- if (file.exists(status_path(program))) readLines(status_path(program), warn = FALSE)
  rows <- strsplit(as.character(lines), ",", fixed = TRUE, useBytes = TRUE)
  rows <- rows[lengths(rows) == 4]
  status <- lapply(rows, function(row) {
    message <- if (row[4] == "%00") "" else utils::URLdecode(row[4])
    list(kind = row[2], code = as.integer(row[3]), message = message)
  })
  names <- vapply(rows, `[`, "", 1)
  chose_none <- "chose_none" %in% names && !"chose_some" %in% names
  flags <- list(hit_limit = "hit_limit" %in% names, chose_none = chose_none)
  c(flags, structure(status, names = names))
}

count_unprofiled <- function(status) {
  sum(names(status) == "opening")
}

note_program_problems <- function(program, status, n_outliving) {
  profiler <- program$profiler
  ending <- program$ending
  if (isTRUE(ending$status != 0)) {
    cause <- describe_ending(program$command, ending$status, ending$signal)
    cure <- "The profile has what was logged until then."
    note_problem(profiler, "program", cause, cure, status = ending$status, signal = ending$signal)
  }
  if (!is.null(status$opening)) {
    cause <- describe_unprofiled(count_unprofiled(status))
    note_problem(profiler, status$opening$kind, cause, status$opening$message)
  }
  note_problems(profiler, session_problems(status, profiler$max_operations))
  if (n_outliving > 0) {
    cause <- sprintf("The program left %s running.", count_of(n_outliving, "process", "processes"))
    cure <- "Later work is not in the profile. Make the program wait for what it starts."
    note_problem(profiler, "truncated", cause, cure)
  }
}
