# R computes on line 1, allocates on line 2, launches on line 3, and then waits, collects and sleeps.
timeline_log <- function(operations = c("k,20,35,0,3,1", "k,10,50,0,3,2")) {
  c(
    "# CUDA_PROFILE_LOG_VERSION 2.0",
    "# RCUDA_LOG_VERSION 1",
    "# RCUDA_TABLE events,event:text,time:double,count:double",
    "# RCUDA_TABLE api,name:text,start:double,cputime:double,thread:integer,correlation:double",
    paste0(
      "# RCUDA_TABLE memory,action:text,kind:text,start:double,bytes:double,",
      "address:text,device:integer,correlation:double"
    ),
    "# RCUDA_TABLE stacks,stack:integer,parent:integer,name:text,package:text,file:text,line:integer,code:text",
    "# RCUDA_TABLE samples,start:double,cost:double,trigger:text,stack:integer",
    "# RCUDA_TABLE states,start:double,state:text",
    "# RCUDA_COLUMNS method:text,gputime:double,start:double,device:integer,correlation:double,id:integer",
    "method,gputime,start,device,correlation,id",
    "#>events,start,0,",
    sprintf("#>stacks,%d,,f,,a.R,%d,line %d", 1:6, 1:6, 1:6),
    paste0(
      "#>samples,",
      c("5,1,running,1", "21,0,call,2", "31,0,call,3", "41,0,call,4", "70,0,gc,5", "90,0,blocked,6")
    ),
    paste0("#>states,", c("0,running", "62,gc", "80,blocked")),
    paste0(
      "#>api,",
      c(
        "cudaMalloc,20,6,0,1",
        "cuModuleLoad,26,4,0,2",
        "cudaGraphLaunch,30,10,0,3",
        "cudaDeviceSynchronize,40,22,0,4"
      )
    ),
    paste0(
      "#>memory,",
      c(
        "free,device,21,5,0x9,0,1",
        "alloc,device,22,100,0x1,0,1",
        "alloc,pinned,23,7,0x2,0,1",
        "free,device,32,100,0x1,0,3",
        "alloc,device,33,30,0x1,0,3"
      )
    ),
    operations,
    "#>events,stop,100,"
  )
}

test_that("idle time is split exactly, by line and cause", {
  x <- read_lines(timeline_log())
  idle <- cudaIdleTime(x)
  expect_named(idle, c("srcfile", "srcline", "code", "cause", "idletime", "share", "run", "device"))
  expect_setequal(
    paste(idle$srcline, idle$cause, idle$idletime),
    c(
      "1 R 19",
      "1 profiler 1",
      "2 alloc 6",
      "2 load 4",
      "3 launch 5",
      "4 launch 2",
      "5 gc 18",
      "6 blocked 20"
    )
  )
  expect_equal(idle$share, idle$idletime / 100)
  for (by in c("function", "call", "cause")) {
    expect_equal(sum(cudaIdleTime(x, by)$idletime), 75)
  }
  expect_equal(
    as.list(summary(x, by = "line")[c("srcline", "numCalls", "gputime", "waittime")]),
    list(srcline = 3:4, numCalls = c(2, 0), gputime = c(30, 0), waittime = c(0, 20))
  )
  expect_snapshot({
    x
    cudaIdleTime(x, by = "cause")
    summary(x, by = "line")
  })
})

test_that("each device and each run has its own idle time", {
  two_devices <- read_lines(timeline_log(c("k,20,35,0,3,1", "k,10,50,1,3,2")))
  idle <- cudaIdleTime(two_devices, "cause")
  expect_equal(as.vector(tapply(idle$idletime, idle$device, sum)), c(80, 90))
  idle <- cudaIdleTime(read_lines(timeline_log(), timeline_log(character())), "cause")
  expect_equal(as.vector(tapply(idle$idletime, idle$run, sum)), c(75, 100))
})

test_that("idle time refuses part of a profile, and one without stacks", {
  x <- read_lines(timeline_log())
  expect_error(cudaIdleTime(x[1, ]), "whole profile", class = "rcuda_argument")
  expect_error(cudaIdleTime(x[rep(1, nrow(x)), ]), "whole profile", class = "rcuda_argument")
  expect_identical(cudaIdleTime(x[rev(seq_len(nrow(x))), ]), cudaIdleTime(x))
  expect_error(
    cudaIdleTime(rbind(x, read_lines(small_log()))),
    "every run",
    class = "rcuda_argument"
  )
  expect_error(cudaIdleTime(read_lines(small_log())), "'rstack'", class = "rcuda_argument")
  expect_error(summary(read_lines(small_log()), by = "range"), "'nvtx'", class = "rcuda_argument")
})

test_that("memory has its lines, its peak and what is still held", {
  memory <- cudaTable(read_lines(timeline_log()), "memory")
  expect_equal(memory$inuse, c(0, 100, 100, 0, 30))
  expect_equal(memory$held, c(FALSE, FALSE, TRUE, FALSE, TRUE))
  expect_equal(memory$srcline, c(2, 2, 2, 3, 3))
})

test_that("a failed allocation is on its line", {
  info <- profile_script(c(
    "make_fail('cuMemAlloc_v2', 2)",
    "info <- profileCUDA({",
    "  try(copyToDevice(1:5), TRUE)",
    "})"
  ))
  memory <- cudaTable(info, "memory")
  expect_equal(
    unique(memory[c("action", "bytes", "srcline", "total")]),
    data.frame(action = "failed", bytes = 20, srcline = 3, total = 8e10)
  )
  expect_match(printed(info), "2 allocations failed")
})

test_that("a planted loop's time goes to the right lines and causes", {
  info <- profile_script(planted_script("launch(1e6 * seconds)", rounds = 10))
  idle <- cudaIdleTime(info)
  # A busy machine keeps R off the CPU anywhere, so only the sleep is expected to be blocked.
  working <- idle[idle$cause != "blocked" | idle$srcline %in% 11, ]
  expect_setequal(paste(working$srcline, working$cause)[1:3], c("7 R", "9 gc", "11 blocked"))
  expect_equal(sum(idle$idletime) + sum(info$gputime), cudaTable(info, "runs")$walltime)
})
