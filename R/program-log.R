# Each process writes a log of its own. These parts are joined into one, with table `program`.

# Their `path`, and `head_bytes` up to the end of the run's own row, in the order in which they began.
# One that was cut before that row holds nothing.
list_parts <- function(program) {
  paths <- list.files(program$parts, "[.]log$", full.names = TRUE)
  heads <- vapply(paths, USE.NAMES = FALSE, FUN.VALUE = numeric(2), function(path) {
    bytes <- readBin(path, "raw", 2^18)
    pattern <- "#>runs,[^\n]*\n"
    row <- grepRaw(pattern, bytes, value = TRUE)
    origin <- sub(".*,", "", rawToChar(row), useBytes = TRUE)
    c(grepRaw(pattern, bytes)[1] + length(row) - 1, as.double(origin))
  })
  parts <- new_frame(list(path = paths, head_bytes = heads[1, ]))
  take_rows(parts, order(heads[2, ], na.last = NA))
}

join_parts <- function(program) {
  n_profiled <- nrow(list_parts(program))
  if (n_profiled == 0) {
    write_empty_part(program)
  }
  parts <- list_parts(program)
  table <- program_table_bytes(program, n_profiled)
  replace_file(program$path, "log", function(draft) {
    log <- file(draft, "wb", raw = TRUE)
    on.exit(close(log))
    # The table goes near the top, as a whole log must end in its stop.
    copy_part(parts$path[1], log, table, after = parts$head_bytes[1])
    lapply(parts$path[-1], copy_part, log)
  })
}

copy_part <- function(path, log, inserted = raw(), after = 0) {
  part <- file(path, "rb", raw = TRUE)
  on.exit(close(part))
  bytes <- c(readBin(part, "raw", after), inserted)
  repeat {
    writeBin(bytes, log)
    bytes <- readBin(part, "raw", 2^22)
    if (length(bytes) == 0) break
  }
}

with_writer <- function(path, format, write) {
  writer <- .Call(rcuda_c_writer_open, path, format)
  on.exit(.Call(rcuda_c_writer_free, writer))
  write(writer)
}

program_table_bytes <- function(program, n_profiled) {
  columns <- as_log_columns(list(
    command = program$command,
    pid = program$pid,
    status = program$ending$status %||% NA_integer_,
    signal = program$ending$signal %||% NA_character_,
    profiled = n_profiled,
    unprofiled = sum(program$findings$name == "opening")
  ))
  path <- tempfile()
  on.exit(unlink(path))
  with_writer(path, program$format, function(writer) {
    declare_columns(writer, "program", columns)
    write_rows(writer, "program", columns)
  })
  read_bytes(path)
}

# A run for a program in which the profiler never started.
write_empty_part <- function(program) {
  host <- Sys.info()[["nodename"]]
  run <- sprintf("%s-%d-%.0f", host, program$pid, 1e6 * program$origin)
  tables <- list(
    runs = list(
      run = run,
      host = host,
      pid = program$pid,
      source = "RCUDA",
      origin = program$origin
    ),
    events = list(event = c("start", "stop"), time = c(0, round(1e6 * program$seconds)))
  )
  operations <- lapply(required_columns[setdiff(names(required_columns), c("name", "run"))], `[`, 0)
  with_writer(file.path(program$parts, "none.log"), program$format, function(writer) {
    write_run(writer, operations, lapply(tables, new_frame), run)
  })
}
