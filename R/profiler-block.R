# Gives the profiled block's statements srcrefs of their own where R kept none, as under Rscript.
# R then tracks the running statement itself, in byte code too, at no cost.

is_call_to <- function(code, names) {
  is.call(code) && is.name(code[[1]]) && as.character(code[[1]]) %in% names
}

loops <- c("for", "while", "repeat")

# Replaces the promise `expr` in `frame`, whose function was called by `call` from `caller`, by one in
# which R can follow the lines. An argument that came through `...` has an unknown frame, and is left.
follow_lines <- function(code, call, frame, caller) {
  is_literal <- is.call(code) && any(vapply(as.list(call)[-1], identical, NA, code))
  if (!is_literal || !is.null(attr(code, "srcref"))) {
    return()
  }
  is_top_level <- identical(caller, globalenv())
  srcref <- attr(call, "srcref")
  if (is.null(srcref)) {
    code <- mark_statements(code)
    if (!is_top_level) code <- compile_loops(code, caller)
  } else if (is_top_level) {
    # At the top level R compiles a loop as it runs it, and drops its lines unless it is a statement.
    code <- structure(
      call("{", code),
      srcref = list(srcref, srcref),
      srcfile = attr(srcref, "srcfile")
    )
  } else {
    return()
  }
  do.call(delayedAssign, list("expr", code, caller, frame))
}

# In a function the block was probably byte code, and its loops must not become slower. A block with
# return() is left as it is: compiled alone, that would return from the block and not the function.
compile_loops <- function(code, caller) {
  names <- all.names(code)
  if (compiler::enableJIT(-1) == 0 || !any(loops %in% names) || "return" %in% names) {
    return(code)
  }
  compiler::compile(code, caller, list(suppressAll = TRUE), attr(code, "srcref")[[1]])
}

# Calls that only evaluate their arguments. Any other might keep its argument's code, as `function`,
# future() and quote() do, and the marks would become part of a value.
evaluating_calls <- c(
  c("{", "(", "if", "switch", loops, "<-", "<<-", "=", "return", "invisible", "local"),
  c("try", "tryCatch", "withCallingHandlers", "suppressWarnings", "suppressMessages"),
  c("system.time", "replicate", "cudaRange", "loop")
)

only_evaluates <- function(code) {
  name <- if (is_call_to(code[[1]], c("::", ":::"))) code[[1]][[3]] else code[[1]]
  # torch's with_no_grad() and withr's functions.
  is.name(name) &&
    (as.character(name) %in% evaluating_calls || startsWith(as.character(name), "with_"))
}

# Marks pairs of braces as the parser does when it keeps the source. A closure's byte code keeps
# its statement's srcref, and so would carry the whole srcfile when serialised. So each statement has
# a srcfile of its own, which holds only its first line.
mark_statements <- function(code) {
  n_marked <- 0L
  new_srcref <- function(statement) {
    n_marked <<- n_marked + 1L
    line <- trimws(deparse(statement, width.cutoff = 200L, nlines = 1L))
    file <- list2env(list(filename = block_file, lines = line), parent = emptyenv())
    class(file) <- c("srcfilecopy", "srcfile")
    srcref(file, c(n_marked, 1L, n_marked, rep(1L, 5)))
  }
  mark <- function(code) {
    if (!is.null(attr(code, "srcref")) || !only_evaluates(code)) {
      return(code)
    }
    srcrefs <- if (is_call_to(code, "{")) lapply(c(list(code), as.list(code)[-1]), new_srcref)
    for (i in which(vapply(as.list(code), is.call, NA))) {
      code[[i]] <- mark(code[[i]])
    }
    if (is.null(srcrefs)) code else structure(code, srcref = srcrefs)
  }
  mark(if (is_call_to(code, "{")) code else call("{", code))
}

# Shows the C code a stack whose line is known, before it trusts R's internal layout.
check_stack_reading <- function() {
  if (is.null(the$reads_stack)) {
    lines <- c(
      "function() {",
      "call <- sys.call()",
      ".Call(rcuda_c_check_stack, call, 3L, lines[3])",
      "}"
    )
    known_line <- compiler::cmpfun(eval(parse(text = lines, keep.source = TRUE)[[1]]))
    # With a srcref of its own, its lines would count as the package's and be left out.
    attr(known_line, "srcref") <- NULL
    the$reads_stack <- known_line()
  }
}
