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

# An old log with large and small numbers, a counter, and rows that end early.
old_log <- function(format = "csv") {
  c(
    old_header,
    "timestamp,method,gputime,cputime,gridsizeX,gridsizeY,occupancy,branch,memtransfersize",
    if (format == "csv") {
      c(
        "10.000,_Z3addPf,4.096,8.000,8192,1,1.000,1500",
        "20.000,memcpyHtoD,1290.240,1300.000,,,,,16777216",
        "1400.000,fill,2.500,5.000,64,32,0.500,12",
        "1500.000,memcpyDtoH,7.125,9.000,,,,,4096"
      )
    } else {
      paste0(
        sprintf("timestamp=[ %s.000 ] ", c(10, 20, 1400, 1500)),
        c(
          "method=[ _Z3addPf ] gputime=[ 4.096 ] cputime=[ 8.000 ] gridsize=[ 8192, 1 ] occupancy=[ 1.000 ] ",
          "method=[ memcpyHtoD ] gputime=[ 1290.240 ] cputime=[ 1300.000 ] ",
          "method=[ fill ] gputime=[ 2.500 ] cputime=[ 5.000 ] gridsize=[ 64, 32 ] occupancy=[ 0.500 ] ",
          "method=[ memcpyDtoH ] gputime=[ 7.125 ] cputime=[ 9.000 ] "
        ),
        c(
          "branch=[ 1500 ] ",
          "memtransfersize=[ 16777216 ] ",
          "branch=[ 12 ] ",
          "memtransfersize=[ 4096 ] "
        )
      )
    }
  )
}

# Lowers some of the readers' limits until the calling test ends.
local_read_limits <- function(..., envir = parent.frame()) {
  usual <- asNamespace("RCUDA")$read_limits
  utils::assignInNamespace("read_limits", utils::modifyList(usual, list(...)), "RCUDA")
  withr::defer(utils::assignInNamespace("read_limits", usual, "RCUDA"), envir)
}
