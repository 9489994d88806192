masked <- function(text) gsub("S3CR3T[a-z@/ ]*1", "\u2026", text)

test_that("a string that is given to a secret's name is masked, however it is given", {
  code <- c(
    'connect(host = "db", password = "S3CR3T1", user = "me")',
    'Sys.setenv(HF_TOKEN = "S3CR3T1", PGPASSWORD="S3CR3T1", OPENAI_KEY = "S3CR3T1", LANG = "C")',
    'apiKey <- "S3CR3T1"; name <- "kept"',
    'config$client.secret <<- "S3CR3T1"',
    'config[["api_key"]] <- "S3CR3T with spaces1"',
    'list("x-api-key" = "S3CR3T1", `auth token` = "S3CR3T1", n = "kept")',
    '"S3CR3T1" -> db_pwd',
    'send(token = paste0("S3CR3T1", "S3CR3T1"), "kept")',
    'login(password =\n  "S3CR3T1"\n)\nprint("kept")',
    'set_api_key("S3CR3T1"); print("kept")',
    'if (password == "S3CR3T1") print("kept")',
    'token <- Sys.getenv("HF_TOKEN", "S3CR3T1")',
    'Sys.getenv("HF_TOKEN", "S3CR3T1")',
    'system2("tool", c("--password", "S3CR3T1", "--epochs", "3"))',
    'system(paste("tool --api-key", "S3CR3T1"))',
    'system("HF_TOKEN=S3CR3T1 tool --token S3CR3T1 --secret=S3CR3T1 --max-tokens 5")',
    'read("postgres://S3CR3T@ab1@db:5432/name", "https://h/x?token=S3CR3T1&n=2")',
    'odbc("Server=db;Pwd=S3CR3T1;Port=1")',
    'post("{\\"password\\": \\"S3CR3T1\\"}", "Authorization: Bearer S3CR3T1")',
    'run() # password = "S3CR3T1"',
    'f(api_keys = c("S3CR3T1", "S3CR3T1"), openai_key = "S3CR3T1", github_pat = "S3CR3T1")',
    'f(dbpass = "S3CR3T1", userpwd = "S3CR3T1", "kept")',
    'getOption("my.token", "S3CR3T1"); assign("password", "S3CR3T1"); print("kept")',
    'paste0("postgres://me:", "S3CR3T1", "@db/name")',
    'get("https://host/x?key=S3CR3T1&n=2&sig=S3CR3T1")',
    'system("mysql -u root -pS3CR3T1 -P3306")',
    'get("kept", authenticate("S3CR3T1", "S3CR3T1"))',
    '"S3CR3T1"), function() { run("kept") })'
  )
  expect_equal(mask_secrets(code, "R"), masked(code))
  expect_equal(mask_secrets(masked(code), "R"), masked(code))
  other_strings <- c("f(token = 'S3CR3T')", 'f(token = r"-(S3)"CR3T)-")', 'f(token = "S3\\"CR3T")')
  expect_equal(mask_secrets(other_strings, "R"), rep('f(token = "\u2026")', 3))
  expect_equal(
    mask_secrets('get(sprintf("https://%s:%s@host", "me", "S3CR3T"), "kept")', "R"),
    'get(sprintf("https://\u2026@host", "\u2026", "\u2026"), "kept")'
  )
  # A log cuts a long line.
  expect_equal(
    mask_secrets(c('f(token = "S3CR', 'f("ftp://me:S3CR'), "R"),
    c('f(token = "\u2026"', 'f("ftp://\u2026')
  )
  expect_equal(
    mask_secrets('char token[] = "S3CR3T1"; // kept', "C"),
    'char token[] = "\u2026"; // kept'
  )
  expect_equal(
    mask_secrets("curl -u me:pw https://me:p/w@h/x"),
    "curl -u \u2026 https://\u2026@h/x"
  )
})

test_that("what only looks like a secret stays", {
  code <- c(
    'fit(num_tokens = 512, key = "id", sort_key = "name", tokenizer = "bert", max_tokens = "9")',
    'connect(password = ask(), user = "me")',
    'token <- Sys.getenv("HF_TOKEN")',
    'x[c("token", "word")]',
    'get("https://host:8080/a@b/c", "me@host.org", "http://[::1]/")',
    'system("train --max-tokens 512 --token-count 3 --pass-through --key id")',
    '"train" = run("mkdir -pv out"),',
    "forward_pass(x) # the token's place",
    NA
  )
  expect_equal(mask_secrets(code, "R"), code)
})

test_that("code to send on has no strings and no comments, and keeps its lines", {
  expect_equal(
    mask_literals(
      c("f('a#b', `it's`, r\"(x\")\")  # it's mine", "x <- \"two\nlines\"\n# gone\ny"),
      "R"
    ),
    c('f("\u2026", `it\'s`, "\u2026")', 'x <- "\u2026"\n\n\ny')
  )
  expect_equal(
    mask_literals('n = 1\'000; /* a */ printf("b"); // c', "C"),
    'n = 1\'000; printf("\u2026");'
  )
})

test_that("home folders are known in the usual places, and this user's anywhere", {
  withr::local_envvar(HOME = "/data/ann")
  paths <- c(
    "/home/bo/a.R",
    "/gpfs/home2/bo/a.R",
    "/Users/bo/a.R",
    "/data/ann/a.R",
    "/root/a.R",
    "C:/Users/bo/a.R"
  )
  expect_equal(without_home(paths), rep("~/a.R", 6))
  expect_equal(without_home("nvcc -I/home/bo/include"), "nvcc -I~/include")
  expect_equal(without_home("13 /home/bo/lib.so"), "13 ~/lib.so")
  kept <- c("/data/anne/a.R", "/usr/lib/a.so", "/rootless/a.R", "epoch/users/fetch", NA)
  expect_equal(without_home(kept), kept)
})

test_that("a capture logs no secret, and the page still knows the script", {
  skip_if_not_installed("jsonlite")
  log <- withr::local_tempfile()
  script <- c(
    'Sys.setenv(HF_TOKEN = "S3CR3T1") # a remark',
    sprintf("info <- profileCUDA(file = '%s', {", log),
    '  identity(c(launch(), password = "S3CR3T1", label = "private words"))',
    '  cudaRange("https://me:S3CR3T1@host", launch())',
    "})",
    "neighbour <- 1"
  )
  info <- profile_script(script)
  expect_equal(info$range, c(NA, "https://\u2026@host"))
  expect_no_match(readLines(log), "S3CR3T")
  expect_match(readLines(log), "private words", all = FALSE)
  page <- readLines(cudaReport(info))
  verbatim <- readLines(cudaReport(info, verbatim = TRUE))
  expect_no_match(page, "S3CR3T|private words|a remark")
  expect_no_match(verbatim, "S3CR3T")
  expect_match(page, "neighbour", all = FALSE)
  expect_match(paste(verbatim, collapse = ""), "a remark.*private words.*neighbour")
  sent <- readCUDAProfile(writeCUDAProfile(info, tempfile(fileext = ".json")))
  expect_match(readLines(cudaReport(sent)), "neighbour", all = FALSE)
})

# The recorded workers, as if someone's log had all that must not be passed on.
telling_profile <- function() {
  x <- recorded_profile("workers")
  tables <- side_tables(x)
  has_line <- !is.na(tables$stacks$line)
  tables$stacks$file[has_line] <- "/home/ann/job.R"
  tables$stacks$code[has_line] <- paste(
    tables$stacks$code[has_line],
    'f("private words", token = "S3CR3T1") # a remark'
  )
  tables$devices$uuid <- "GPU-0123abcd-4567"
  tables$header$line[1] <- "Profiling application: ./fit patients.csv --password S3CR3T1"
  x$srcfile[!is.na(x$srcfile)] <- "/home/ann/job.R"
  restore_profile(x, tables)
}

test_that("a line that begins inside a string or an argument gives no secret away", {
  skip_if_not_installed("jsonlite")
  log <- withr::local_tempfile()
  info <- profile_script(c(
    "with_rows <- function(query, password, use) use()",
    sprintf("info <- profileCUDA(file = '%s', {", log),
    '  with_rows("select *',
    '    from salaries", password = "S3CR3T1", function() { launch() })',
    '  with_rows("query", password =',
    '    "S3CR3T1", function() { launch() })',
    "})",
    "neighbour <- 1"
  ))
  expect_equal(info$srcline, c(4, 6))
  expect_no_match(readLines(log), "S3CR3T")
  page <- readLines(cudaReport(info))
  expect_no_match(page, "S3CR3T|salaries")
  expect_match(page, "neighbour", all = FALSE)
  # Logs that were saved earlier have such a line whole.
  expect_equal(mask_literals('rest", password = "S3CR3T", f())', "R"), 'rest"\u2026"')
})

test_that("ranges that only sound like secrets stay apart", {
  names <- c("pass: forward", "pass: backward", "decode token=1", "decode token=2")
  info <- with_standin(names = names, {
    profileCUDA(
      for (name in c(names, "password=S3CR3T", paste0("token=", strrep("S3CR3T", 5)))) {
        cudaRange(name, standin("launch", 1))
      }
    )
  })
  expected <- c(names, "password=\u2026", "token=\u2026")
  expect_equal(info$range, expected)
  expect_equal(readCUDAProfile(writeCUDAProfile(info, tempfile()))$range, expected)
})

test_that("what is sent on tells nothing of its author, unless it is verbatim", {
  skip_if_not_installed("jsonlite")
  x <- telling_profile()
  telling <- c(
    "private words",
    "a remark",
    "/home/ann",
    "0123abcd",
    "patients",
    cudaTable(x, "runs")$host[1]
  )
  text_of <- function(file) paste(readLines(file), collapse = "\n")
  found_in <- function(file) telling[vapply(telling, grepl, NA, text_of(file), fixed = TRUE)]
  for (file in c(
    cudaReport(x),
    writeCUDAProfile(x, tempfile(), "chrome"),
    writeCUDAProfile(x, tempfile(), "rprof")
  )) {
    expect_equal(found_in(file), character())
    expect_false(grepl("S3CR3T", text_of(file), fixed = TRUE))
  }
  for (file in c(
    writeCUDAProfile(x, tempfile()),
    writeCUDAProfile(x, tempfile(), "chrome", verbatim = TRUE)
  )) {
    expect_equal(found_in(file), telling)
    expect_false(grepl("S3CR3T", text_of(file), fixed = TRUE))
  }
  expect_error(cudaReport(x, verbatim = NA), class = "rcuda_argument")
})

test_that("every figure reads back from a trace that was sent on", {
  skip_if_not_installed("jsonlite")
  send <- function(x) readCUDAProfile(writeCUDAProfile(x, tempfile(fileext = ".json")))
  numbers <- function(frame) Filter(is.numeric, as.list(as.data.frame(frame)))
  # At the console, lines may differ in nothing but a string.
  typed <- profile_of_lines("", rep(1L, 3), c('f("a")', 'f("b")', 'f("c")'))
  for (x in list(telling_profile(), typed)) {
    sent <- send(x)
    for (view in list(
      identity,
      function(x) summary(x, by = "line"),
      cudaIdleTime,
      cudaAdvice,
      gpu_loads
    )) {
      expect_equal(numbers(view(sent)), numbers(view(x)))
    }
    expect_identical(send(sent), sent)
  }
  sent <- send(telling_profile())
  expect_match(unique(cudaTable(sent, "runs")$host), "^host-[0-9a-f]{8}$")
  expect_length(unique(cudaTable(sent, "devices")$uuid), 1)
})
