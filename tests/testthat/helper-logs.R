file_with <- function(content, extension = "") {
  path <- tempfile(fileext = extension)
  writeBin(if (is.raw(content)) content else charToRaw(paste0(content, "\n", collapse = "")), path)
  path
}

bytes_of <- function(path) {
  readBin(path, "raw", file.size(path))
}

read_lines <- function(...) {
  readCUDAProfile(file_with(c(...)))
}

example_log <- function() {
  system.file("extdata", "dnorm.csv", package = "RCUDA")
}

old_header <- c("# CUDA_PROFILE_LOG_VERSION 2.0", "# CUDA_DEVICE 1 Tesla K20", "# CUDA_CONTEXT 3")

# Two kernels that overlap, then a copy. The GPU is busy for 150 + 50 of 400 microseconds.
small_log <- function(run = "small") {
  c(
    "# CUDA_PROFILE_LOG_VERSION 2.0",
    "# RCUDA_LOG_VERSION 1",
    "# RCUDA_TABLE runs,run:text,source:text",
    "# RCUDA_TABLE events,event:text,time:double,count:double",
    paste0(
      "# RCUDA_COLUMNS method:text,gputime:double,cputime:double,streamid:integer,",
      "memtransfersize:double,kind:text,start:double,device:integer,context:integer,id:integer"
    ),
    "method,gputime,cputime,streamid,memtransfersize,kind,start,device,context,id",
    sprintf("#>runs,%s,RCUDA", run),
    "#>events,start,0,",
    "memcpyDtoH,50,60,7,1000000,memcpy,300,0,1,3",
    "_Z5scaleIfEvPT_i,100,4,13,,kernel,10,0,1,1",
    "_Z5scaleIfEvPT_i,120,5,14,,kernel,40,0,1,2",
    "#>events,stop,400,"
  )
}

# Public logs, which are not part of the project: see docs/development.md.
public_logs <- function(...) {
  folder <- Sys.getenv("RCUDA_PUBLIC_LOGS", testthat::test_path("..", "..", "..", "shared", "logs"))
  testthat::skip_if_not(dir.exists(folder), "no public logs")
  file.path(folder, ...)
}
