# Chooses and loads CUPTI and NVRTC. Each is loaded once, and stays for the life of the process.

# The environment variable that names the library `name`, which is "cupti" or "nvrtc".
library_variable <- function(name) {
  paste0("RCUDA_", toupper(name))
}

# Returns list(path, version, why).
load_library <- function(name) {
  if (is.null(the$libraries[[name]])) {
    the$libraries[[name]] <- load_first(name, library_candidates(name))
  }
  the$libraries[[name]]
}

# The paths to try, each named by where it was found. A library that is loaded or asked for is the only candidate: two
# CUPTIs in a process clash, and a setting must not be passed over in silence.
library_candidates <- function(name) {
  variable <- library_variable(name)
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
  files <- paste0("lib", name, c(".so.", "-[0-9a-f]???????.so."), rep(majors, each = 2))
  labelled <- function(paths, why) structure(paths, names = rep(why, length(paths)))
  search <- function(roots) {
    in_root <- function(root) lapply(files, find_in, roots = root, folders = library_folders)
    as.character(unlist(lapply(roots, in_root)))
  }
  frameworks <- labelled(search(framework_roots()), "an installed framework's")
  toolkits <- labelled(search(toolkit_roots()), "the toolkit's")
  sonames <- labelled(paste0("lib", name, ".so.", majors), "on the library path")
  # A framework fails to load after a CUPTI older than its own. NVRTC is best with the toolkit's headers.
  if (name == "cupti") c(frameworks, toolkits, sonames) else c(toolkits, frameworks, sonames)
}

load_first <- function(name, candidates) {
  load <- function(path) {
    if (name == "cupti") .Call(rcuda_c_load_cupti, path) else .Call(rcuda_c_load_nvrtc, path)
  }
  first_failure <- NULL
  for (i in seq_along(candidates)) {
    loaded <- tryCatch(load(candidates[[i]]), rcuda_unsupported = conditionMessage)
    if (is.list(loaded)) {
      return(c(loaded, why = names(candidates)[i]))
    }
    first_failure <- first_failure %||% sprintf("%s: %s", names(candidates)[i], loaded)
  }
  need <- c(cupti = "CUPTI to profile", nvrtc = "NVRTC to compile CUDA source")[[name]]
  cause <- sprintf("RCUDA needs %s, and could not load it (%s).", need, first_failure)
  cure <- "Install the CUDA toolkit, 12.0 or later and no newer than the driver, or set %s to the path of lib%s.so."
  stop_rcuda("unsupported", cause, sprintf(cure, library_variable(name), name))
}

# The driver's and NVRTC's spelling: 12040 is 12.4.
format_cuda_version <- function(version) {
  sprintf("%d.%d", version %/% 1000L, version %% 1000L %/% 10L)
}

# Before CUDA 13, CUPTI's version is only a count of the changes to its API.
format_cupti_version <- function(version) {
  if (version >= 130000L) {
    return(sprintf("%d.%d", version %/% 10000L, version %% 10000L %/% 100L))
  }
  releases <- c("12.0 or 12.1", "12.2", "12.3", "12.4", "12.5", "12.6", "12.8", "12.9")
  releases[findInterval(version, c(18, 20, 21, 22, 23, 24, 26, 27))]
}
