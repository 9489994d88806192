# Where CUDA's headers and libraries may lie. `configure` sources this file too, so it uses base R only.

# Below a root: NVIDIA's toolkit, conda's, Debian's, then pip's and the cuda12.x packages' nvidia/ folders.
header_folders <- c("include", "targets/*/include", "extras/CUPTI/include", "nvidia/*/include")
library_folders <- c(
  "lib64",
  "lib",
  "targets/*/lib",
  "extras/CUPTI/lib64",
  "lib/*-linux-gnu",
  "nvidia/*/lib",
  "torch/lib"
)

# `folders` and `file` are glob patterns; `roots` are not.
find_in <- function(roots, folders, file = NULL) {
  literal <- gsub("([][*?\\\\])", "\\\\\\1", roots)
  patterns <- file.path(rep(literal, each = length(folders)), folders)
  Sys.glob(if (is.null(file)) patterns else file.path(patterns, file))
}

existing <- function(folders) {
  unique(folders[nzchar(folders) & dir.exists(folders)])
}

# The folder above a program's bin/.
prefix_of <- function(programs) {
  dirname(dirname(programs[nzchar(programs)]))
}

newest_first <- function(paths) {
  version <- numeric_version(sub("^[^0-9]*", "", basename(paths)), strict = FALSE)
  paths[order(version, decreasing = TRUE)]
}

toolkit_roots <- function() {
  nvcc <- Sys.which("nvcc")
  existing(c(
    Sys.getenv(c("CUDA_HOME", "CUDA_PATH")),
    prefix_of(c(nvcc, normalizePath(nvcc[nzchar(nvcc)]))),
    "/usr/local/cuda",
    newest_first(Sys.glob("/usr/local/cuda-*")),
    Sys.getenv("CONDA_PREFIX"),
    "/opt/cuda",
    "/usr"
  ))
}

running_python <- function() {
  is_running <- isNamespaceLoaded("reticulate") && reticulate::py_available()
  if (is_running) reticulate::py_exe()
}

# reticulate has uv make its environments in uv's cache, or in its own if it installed uv. The newest
# is most likely the one in use.
uv_environments <- function() {
  caches <- c(
    file.path(tools::R_user_dir("reticulate", "cache"), "uv", "cache"),
    Sys.getenv("UV_CACHE_DIR"),
    file.path(Sys.getenv("XDG_CACHE_HOME", path.expand("~/.cache")), "uv")
  )
  marks <- find_in(
    existing(caches),
    c("archive-v*/*", "environments-v*/*", "environments-v*/*/*"),
    "pyvenv.cfg"
  )
  dirname(marks[order(file.mtime(marks), decreasing = TRUE)])
}

# Those of torch for R come first, then the Python environments that reticulate is likely to use.
# `projects` are the folders that may hold one, such as .venv.
framework_roots <- function(projects = getwd()) {
  python_prefixes <- c(
    prefix_of(c(running_python(), Sys.getenv("RETICULATE_PYTHON"))),
    Sys.getenv(c("RETICULATE_PYTHON_ENV", "VIRTUAL_ENV", "CONDA_PREFIX")),
    find_in(projects, c("venv", "virtualenv", ".venv", ".virtualenv")),
    Sys.glob(file.path(Sys.getenv("WORKON_HOME", "~/.virtualenvs"), "r-*")),
    uv_environments(),
    prefix_of(Sys.which(c("python3", "python"))),
    path.expand("~/.local"),
    "/usr/local"
  )
  existing(c(
    newest_first(find_in(.libPaths(), "cuda1[0-9].*")),
    Sys.getenv("TORCH_HOME"),
    find_in(.libPaths(), "torch"),
    find_in(existing(python_prefixes), "lib/python3*/*-packages")
  ))
}
