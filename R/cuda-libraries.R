# Chooses and loads CUPTI and NVRTC. Each is loaded once, and stays for the life of the process.

nvidia_libraries <- list(
  cupti = list(
    title = "CUPTI",
    variable = "RCUDA_CUPTI",
    needed_to = "profile",
    load = function(path) .Call(rcuda_c_load_cupti, path)
  ),
  nvrtc = list(
    title = "NVRTC",
    variable = "RCUDA_NVRTC",
    needed_to = "compile CUDA source",
    load = function(path) .Call(rcuda_c_load_nvrtc, path)
  )
)

# Returns list(path, version, why).
load_library <- function(name) {
  if (is.null(the$libraries[[name]])) {
    the$libraries[[name]] <- load_first(name, library_candidates(name))
  }
  the$libraries[[name]]
}

# Paths to try, named by why. A library that is loaded or asked for is the only candidate: two
# CUPTIs in a process clash, and a setting must not be passed over in silence.
library_candidates <- function(name) {
  variable <- nvidia_libraries[[name]]$variable
  loaded <- if (name == "cupti") .Call(rcuda_c_loaded_library, "libcupti")
  if (!is.null(loaded)) {
    return(c("already loaded" = loaded))
  }
  if (nzchar(Sys.getenv(variable))) {
    return(structure(path.expand(Sys.getenv(variable)), names = paste("named by", variable)))
  }
  driver_major <- .Call(rcuda_c_driver_version) %/% 1000L
  installed_libraries(name, seq(driver_major, 12L))
}

installed_libraries <- function(name, majors) {
  # torch's own copies have a hash in their names: libcupti-d2b4f3a1.so.12.
  files <- paste0(
    "lib",
    name,
    rep(c(".so.", "-[0-9a-f]???????.so."), length(majors)),
    rep(majors, each = 2)
  )
  search <- function(roots, why) {
    paths <- as.character(unlist(lapply(roots, function(root) {
      lapply(files, find_in, roots = root, folders = library_folders)
    })))
    structure(paths, names = rep(why, length(paths)))
  }
  frameworks <- search(framework_roots(), "an installed framework's")
  toolkits <- search(toolkit_roots(), "the toolkit's")
  sonames <- structure(
    paste0("lib", name, ".so.", majors),
    names = rep("on the library path", length(majors))
  )
  # A framework fails to load after a CUPTI older than its own. NVRTC is best with the toolkit's headers.
  if (name == "cupti") c(frameworks, toolkits, sonames) else c(toolkits, frameworks, sonames)
}

load_first <- function(name, candidates) {
  library <- nvidia_libraries[[name]]
  failures <- character()
  for (i in seq_along(candidates)) {
    loaded <- tryCatch(library$load(candidates[[i]]), rcuda_unsupported = conditionMessage)
    if (is.list(loaded)) {
      return(c(loaded, why = names(candidates)[i]))
    }
    failures <- c(failures, sprintf("%s: %s", names(candidates)[i], loaded))
  }
  stop_rcuda(
    "unsupported",
    sprintf(
      "RCUDA needs %s to %s, and could not load it (%s).",
      library$title,
      library$needed_to,
      failures[1]
    ),
    sprintf(
      "Install the CUDA toolkit, 12.0 or later and no newer than the driver, or set %s to the path of lib%s.so.",
      library$variable,
      name
    )
  )
}

# The driver's and NVRTC's spelling: 12040 is 12.4.
format_cuda_version <- function(version) {
  sprintf("%d.%d", version %/% 1000L, version %% 1000L %/% 10L)
}

format_cupti_version <- function(version) {
  if (version >= 130000L) {
    return(sprintf("%d.%d", version %/% 10000L, version %% 10000L %/% 100L))
  }
  releases <- c(
    "12.0 or 12.1" = 18,
    "12.2" = 20,
    "12.3" = 21,
    "12.4" = 22,
    "12.5" = 23,
    "12.6" = 24,
    "12.8" = 26,
    "12.9" = 27
  )
  names(releases)[findInterval(version, releases)]
}
