# Makes empty files under a new folder, and returns the folder.
tree_of <- function(..., root = tempfile("tree with [brackets]")) {
  for (path in file.path(root, c(...))) {
    dir.create(dirname(path), recursive = TRUE, showWarnings = FALSE)
    file.create(path)
  }
  normalizePath(root)
}

test_that("headers are found in each kind of installation", {
  for (folder in c(
    "include",
    "extras/CUPTI/include",
    "targets/sbsa-linux/include",
    "nvidia/cuda_cupti/include"
  )) {
    root <- tree_of(file.path(folder, "cupti.h"))
    expect_equal(find_in(root, header_folders, "cupti.h"), file.path(root, folder, "cupti.h"))
  }
})

test_that("a framework's CUPTI comes before the toolkit's, and none is newer than the driver", {
  packages <- tree_of(
    "cuda12.6/lib/libcupti.so.12",
    "cuda12.10/lib/libcupti.so.12",
    "cuda13.0/lib/libcupti.so.13",
    "torch/lib/libcupti-0123abcd.so.12",
    root = tempfile("tree with space")
  )
  python <- tree_of("lib/python3.12/site-packages/nvidia/cuda_cupti/lib/libcupti.so.12")
  toolkit <- tree_of("extras/CUPTI/lib64/libcupti.so.12")
  withr::local_libpaths(packages, "prefix")
  withr::local_envvar(RETICULATE_PYTHON = file.path(python, "bin/python"), CUDA_HOME = toolkit)
  found <- installed_libraries("cupti", 12L)
  ours <- found[grepl("tree with", found)]
  expect_equal(
    basename(dirname(dirname(ours))),
    c("cuda12.10", "cuda12.6", "torch", "cuda_cupti", "CUPTI")
  )
  expect_equal(names(ours), rep(c("an installed framework's", "the toolkit's"), c(4, 1)))
})

test_that("a CUPTI that is already loaded wins over RCUDA_CUPTI", {
  loaded <- file.path(withr::local_tempdir(), "libcupti.so.12")
  file.copy(standin_path(), loaded)
  doctor <- with_standin(loaded = loaded, {
    dyn.load(loaded)
    cudaDoctor()
  })
  expect_equal(doctor$finding[doctor$check == "CUPTI"], paste("13.0, already loaded:", loaded))
})

test_that("a CUPTI that is named but unusable is an error, not passed over", {
  absent <- with_standin(env = c(RCUDA_CUPTI = "/no/such/libcupti.so"), outcome_of(cudaProfiler()))
  expect_condition_like(
    absent$error,
    "rcuda_unsupported",
    "named by RCUDA_CUPTI: /no/such/libcupti.so"
  )
  old <- with_standin(env = c(STANDIN_CUPTI_VERSION = "17"), outcome_of(cudaProfiler()))
  expect_condition_like(old$error, "rcuda_unsupported", "older than CUPTI 12.0")
})

test_that("loading the package touches no NVIDIA library", {
  maps <- in_new_process(readLines("/proc/self/maps"))
  expect_match(maps, "RCUDA.so", all = FALSE)
  expect_no_match(maps, "libcuda|libcupti|libnvrtc")
})

test_that("with no driver, or no CUDA in the build, live calls say what to install", {
  skip_if(cudaDoctor()$ok[1], "there is a driver")
  expect_identical(getNumDevices(), 0L)
  log <- tempfile()
  calls <- alist(
    cudaProfiler(log),
    profileCUDA(stop("ran"), log),
    cudaStartProfiler(),
    cudaStopProfiler(),
    createContext(),
    cuGetContext(),
    getDeviceProperties(),
    loadModule(sample_kernel("dnorm.ptx")),
    loadModule(code = "x"),
    copyToDevice(1L),
    cudaStreamCreate(),
    cudaDeviceSynchronize()
  )
  for (call in calls) {
    expect_error(eval(call), "Install", class = "rcuda_no_device")
  }
  expect_false(file.exists(log))
  expect_match(printed(cudaDoctor()), "Install")
})

test_that("CUPTI and its headers are found where reticulate keeps keras3's Python", {
  files <- paste0(
    "lib/python3.11/site-packages/nvidia/cuda_cupti/",
    c("lib/libcupti.so.12", "include/cupti_activity.h")
  )
  environment_at <- function(folder) tree_of(file.path(folder, c("pyvenv.cfg", files)))
  roots <- c(
    environment_at(".venv"),
    environment_at("R/reticulate/uv/cache/archive-v0/a1"),
    environment_at("archive-v0/b2")
  )
  withr::local_dir(roots[1])
  withr::local_envvar(R_USER_CACHE_DIR = roots[2], UV_CACHE_DIR = roots[3])
  libraries <- installed_libraries("cupti", 12L)
  headers <- find_in(framework_roots(), header_folders, "cupti_activity.h")
  for (root in roots) {
    expect_equal(c(sum(startsWith(libraries, root)), sum(startsWith(headers, root))), c(1, 1))
  }
})

test_that("NVRTC gets the headers that came with it, on Debian's layout too", {
  for (library in c("lib64/libnvrtc.so.12", "lib/x86_64-linux-gnu/libnvrtc.so.12")) {
    root <- tree_of(library, "include/cuda_fp16.h")
    expect_equal(toolkit_includes(file.path(root, library)), file.path(root, "include"))
  }
})
