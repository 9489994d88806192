# Gives the profiled block's statements srcrefs of their own where R kept none, as under Rscript.
# R then tracks the running statement itself, in byte code too, at no cost.

block_file <- "<block>"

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

# In a function the block was probably byte code, and its loops must not become slower.
# Compiled alone, return() would leave only the block.
compile_loops <- function(code, caller) {
  names <- all.names(code)
  if (compiler::enableJIT(-1) == 0 || !any(loops %in% names) || "return" %in% names) {
    return(code)
  }
  compiler::compile(code, caller, list(suppressAll = TRUE), attr(code, "srcref")[[1]])
}

# Marks each pair of braces as the parser does when it keeps the source.
mark_statements <- function(code) {
  file <- srcfilecopy(block_file, character())
  new_srcref <- function(statement) {
    file$lines <- c(file$lines, trimws(deparse(statement, width.cutoff = 200L, nlines = 1L)))
    srcref(file, rep(c(length(file$lines), 1L), 2))
  }
  mark <- function(code) {
    if (
      !is.null(attr(code, "srcref")) ||
        is_call_to(code, c("quote", "bquote", "substitute", "expression", "~"))
    ) {
      return(code)
    }
    srcrefs <- if (is_call_to(code, "{")) lapply(c(list(code), as.list(code)[-1]), new_srcref)
    for (i in which(vapply(as.list(code), is.call, NA))) {
      code[[i]] <- mark(code[[i]])
    }
    if (is.null(srcrefs)) code else structure(code, srcref = srcrefs, srcfile = file)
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
