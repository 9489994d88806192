# Gives the profiled block's statements srcrefs of their own where R kept none, as under Rscript.
# R then tracks the running statement itself, in byte code too, at no cost.

block_file <- "<block>"

# The positions of a call's parts that run as statements. Arguments of other calls are left alone,
# since a function may look at their code.
statement_positions <- function(code) {
  head <- if (is.call(code) && is.name(code[[1]])) as.character(code[[1]]) else ""
  switch(
    head,
    "{" = seq_along(code)[-1],
    "for" = 4L,
    "while" = 3L,
    "repeat" = 2L,
    cudaRange = if (length(code) == 3 && is.null(names(code))) 3L,
    "if" = seq_along(code)[-(1:2)],
    integer()
  )
}

# Replaces the promise `expr` of the calling function, whose call is `call`, by one in which R can
# follow the lines. An argument that came through `...` belongs to an unknown frame, and is left.
follow_lines <- function(code, call, frame, caller) {
  if (
    is.call(code) &&
      is.null(attr(code, "srcref")) &&
      any(vapply(as.list(call)[-1], identical, NA, code))
  ) {
    do.call(delayedAssign, list("expr", with_srcrefs(code, attr(call, "srcref")), caller, frame))
  }
}

# R's JIT drops the lines of a loop that is not itself a statement with a srcref.
with_srcrefs <- function(code, call_srcref) {
  if (is.null(call_srcref)) {
    return(mark_statements(code))
  }
  structure(
    call("{", code),
    srcref = list(call_srcref, call_srcref),
    srcfile = attr(call_srcref, "srcfile")
  )
}

is_loop <- function(code) {
  is.call(code) && is.name(code[[1]]) && as.character(code[[1]]) %in% c("for", "while", "repeat")
}

mark_statements <- function(code) {
  file <- srcfilecopy(block_file, character())
  new_srcref <- function(statement) {
    file$lines <- c(file$lines, trimws(deparse(statement, width.cutoff = 200L, nlines = 1L)))
    srcref(file, rep(c(length(file$lines), 1L), 2))
  }
  mark_inside <- function(code) {
    for (i in statement_positions(code)) {
      code[[i]] <- mark_block(code[[i]])
    }
    code
  }
  mark_block <- function(code) {
    if (is.call(code) && !is.null(attr(code, "srcref"))) {
      return(code)
    }
    statements <- if (is.call(code) && identical(code[[1]], quote(`{`))) {
      as.list(code)[-1]
    } else {
      list(code)
    }
    srcrefs <- lapply(c(list(code), statements), new_srcref)
    structure(
      as.call(c(quote(`{`), lapply(statements, mark_inside))),
      srcref = srcrefs,
      srcfile = file
    )
  }
  mark_block(code)
}

# Shows the C code a stack whose line is known, before it trusts R's internal layout.
check_stack_reading <- function() {
  if (is.null(the$reads_stack)) {
    lines <- c(
      "function() {",
      "  call <- sys.call()",
      "  .Call(rcuda_c_check_stack, call, 3L)",
      "}"
    )
    known_line <- compiler::cmpfun(eval(parse(text = lines, keep.source = TRUE)[[1]], topenv()))
    the$reads_stack <- known_line()
  }
}
