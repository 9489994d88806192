#' Profile a whole program
#'
#' Runs any CUDA program, unmodified, and returns the kernels, copies and memsets of every process
#' that it starts: a compiled program, Python, another `Rscript`, or a script that runs several.
#' This R session needs no GPU context.
#'
#' The program shares R's standard input, output and error. Each of its processes is one run of the
#' profile, from the moment at which it initialises CUDA. `delay`, `duration` and `maxOperations`
#' count for each process apart. The program's own `cudaProfilerStop()` and `cudaProfilerStart()`
#' pause and resume capture, and with `start = FALSE`, or `enableonstart 0` in the config, capture
#' waits for the first of those starts. There are no R lines, block times or timers.
#'
#' If the program fails or crashes, there is a warning of class `rcuda_program` with the fields
#' `status` and `signal`, and the profile has what was logged until then. `cudaTable(x, "program")`
#' keeps the status. An interrupt stops the program, and [lastCUDAProfile()] then has the profile,
#' unless a profiler is set up in this session.
#'
#' @section From a shell:
#' The script `system.file("exec", "rcuda-profile", package = "RCUDA")` does the same, prints the
#' summary, and exits with the program's status. Run it with `--help` for its options.
#'
#' @section In a job script:
#' Export `CUDA_INJECTION64_PATH` with the path that `rcuda-profile --library` prints, or
#' [cudaDoctor()] shows. The command-line profiler's variables then work, with no R:
#'
#' | variable | meaning |
#' |---|---|
#' | `COMPUTE_PROFILE` | `1` switches profiling on; `0` or unset, off |
#' | `COMPUTE_PROFILE_LOG` | the log, by default `cuda_profile_%d.log` |
#' | `COMPUTE_PROFILE_CSV` | `1` for CSV; `0` for key-value, which is the default |
#' | `COMPUTE_PROFILE_CONFIG` | a configuration file: see [cudaProfiler()] |
#'
#' In the log's name `%p` is the process id, `%h` the host, `%q{NAME}` an environment variable, and
#' `%d` is 0, as one log holds all of a process's devices. An existing log is renamed, and any
#' other file is left alone. [readCUDAProfile()] merges several.
#'
#' @param command The program's path, or its name on the `PATH`.
#' @param args Its arguments, one string each. No shell sees them, so they need no quoting.
#' @param file The log's name. It will hold every process's run. An existing file is replaced
#'   only if it is empty or a log.
#' @param ... `config`, `format`, `start`, `delay`, `duration`, `maxOperations`, `counters` and
#'   `kernels`, as [cudaProfiler()] takes them.
#' @return A [CUDAProfileInfo].
#' @export
#' @examples
#' if (getNumDevices() > 0) {
#'   code <- "library(RCUDA); x <- cudaRange('upload', copyToDevice(1:1e6))"
#'   info <- profileProgram(file.path(R.home("bin"), "Rscript"), c("-e", code))
#'   print(summary(info, by = "range"))
#'   cudaTable(info, "program")
#' }
profileProgram <- function(command, args = character(), file = tempfile(), ...) {
  words <- as_command_words(command, args)
  check_path(file)
  check_profiler_arguments(...)
  settings <- program_settings(...)
  path <- as_log_path(file, c(settings$config, if (profiler_is_open()) the$profiler$path))
  program <- new_program(command, path, settings)
  on.exit(close_program(program))
  start_program(program, words, program_variables(settings, program))
  await_program(program)
  suspendInterrupts(collect_program(program))
  warn_of_program(program)
  finish_profile(program)
}

# It has the fields of the profiler that cudaProfiler() sets up, so that the same functions serve it.
new_program <- function(command, path, settings) {
  program <- list2env(list(
    command = command,
    path = path,
    format = settings$format,
    max_operations = settings$max_operations,
    warned = character(),
    # Beside the log, where there is room for them, and where ranks on other hosts can write.
    parts = tempfile(".rcuda", if (file.access(dirname(path), 2) == 0) dirname(path) else tempdir())
  ))
  as_write_error(path, dir.create(program$parts))
  program
}

collect_program <- function(program) {
  program$findings <- read_findings(program)
  program$joining <- tryCatch(join_parts(program), rcuda_io = identity)
  if (inherits(program$joining, "error")) {
    program$path <- list_parts(program)$path
    if (length(program$path) == 0) {
      stop(program$joining)
    }
    program$keeps_parts <- TRUE
  }
  program$is_over <- TRUE
  if (!profiler_is_open()) {
    the$profiler <- program
  }
}

close_program <- function(program) {
  on.exit(if (is.null(program$keeps_parts)) unlink(program$parts, recursive = TRUE, expand = FALSE))
  was_interrupted <- !is.null(program$pid) && is.null(program$joining)
  if (was_interrupted) {
    suspendInterrupts({
      stop_program(program)
      collect_program(program)
    })
    if (identical(the$profiler, program)) salvage_profile(program)
  }
}
