# Decides which operations of two profiles are the same thing. An item is one profile's kernel, line
# or the like, and a group is the items that make one row of the comparison.

# Returns the groups' `keys` and `was`, and for each profile its operations' `groups`.
line_up <- function(profiles, by) {
  sides <- Map(distinct_items, profiles, c(FALSE, TRUE), by)
  items <- bind_tables(lapply(sides, `[[`, "items"))
  keys <- items[comparison_keys[[by]]]
  clues <- switch(by, method = method_clues(items), line = line_clues(items), list(keys))
  group <- group_by_clues(clues, items$is_after)

  first <- first_of_groups(group)
  later <- which(items$is_after)[match(group[first], group[items$is_after])]
  shown <- ifelse(is.na(later), first, later)
  label <- switch(by, method = items$name, line = items$code)
  list(
    keys = take_rows(keys, as.integer(shown)),
    was = if (!is.null(label)) {
      list(was = replace(label[first], which(label[first] == label[shown]), NA))
    },
    groups = list(
      before = group[!items$is_after][sides$before$of_operation],
      after = group[items$is_after][sides$after$of_operation]
    )
  )
}

distinct_items <- function(x, is_after, by) {
  columns <- item_columns(x, by)
  item <- group_numbers(columns)
  items <- take_rows(columns, !duplicated(item))
  if (by == "line") {
    items$kernels <- kernels_launched(x, item, nrow(items))
  }
  list(items = with_columns(items, list(is_after = is_after)), of_operation = item)
}

item_columns <- function(x, by) {
  operations <- as.data.frame(x)
  if (by == "method") {
    return(with_common_names(operations[comparison_keys$method]))
  }
  needed <- if (by %in% c("line", "function")) "stack" else by
  if (nrow(x) == 0) {
    nothing <- list(srcfile = "", srcline = 0L, code = "", site = 0L, rfunction = "")
    return(with_columns(operations[0], c(nothing, range = "", libcall = "")))
  }
  require_column(x, needed)
  if (needed == by) operations[by] else group_stacks(x, operations, by)
}

# Each tool has its own names for copies and memsets. These are RCUDA's.
with_common_names <- function(operations) {
  copies <- which(operations$kind == "memcpy")
  methods <- as.character(operations$method[copies])
  routes <- copy_routes(methods)
  common <- ifelse(is.na(routes) | is_migration(methods), methods, paste0("memcpy", routes))
  for (column in c("method", "name")) {
    operations[[column]] <- as.character(operations[[column]]) |>
      replace(copies, common) |>
      replace(which(operations$kind == "memset"), "memset")
  }
  operations
}

# For each item, its kernels' names as one text.
kernels_launched <- function(x, item, n_items) {
  rows <- which(x$kind == "kernel" & !duplicated(group_numbers(list(item, x$name))))
  names <- split(as.character(x$name[rows]), factor(item[rows], seq_len(n_items)))
  vapply(names, function(own) paste(sort(own), collapse = "\n"), "", USE.NAMES = FALSE)
}

# A clue is a list of columns. Its `applies`, if there is one, says to which items.
method_clues <- function(items) {
  template <- sub("<.*", "", items$name)
  list(
    items["method"],
    items["name"],
    list(template, applies = count_alike(list(template, items$is_after)) == 1)
  )
}

line_clues <- function(items) {
  has_code <- !is.na(items$code)
  list(
    c(nth_alike(items, c("srcfile", "code")), list(applies = has_code)),
    c(nth_alike(items, "code"), list(applies = has_code)),
    list(items$code, applies = has_code),
    list(items$srcfile, items$srcline, applies = !has_code),
    c(nth_alike(items, "kernels"), list(applies = nzchar(items$kernels)))
  )
}

# Pairs lines that are alike in order of position, if each profile has as many of them.
nth_alike <- function(items, columns) {
  alike <- group_numbers(items[c(columns, "is_after")])
  in_order <- order(items$srcfile, items$srcline, items$site, method = "radix")
  nth <- replace(alike, in_order, repetitions(alike[in_order]))
  c(items[columns], list(nth, count_alike(list(alike))))
}

count_alike <- function(columns) {
  group <- group_numbers(columns)
  tabulate(group)[group]
}

# Each clue in turn joins those items, of both profiles, that no earlier clue has joined.
group_by_clues <- function(clues, is_after) {
  leader <- seq_along(is_after)
  is_joined <- logical(length(is_after))
  for (clue in clues) {
    is_open <- !is_joined & (clue[["applies"]] %||% TRUE)
    key <- group_numbers(clue)
    rows <- which(is_open & key %in% key[is_open & is_after] & key %in% key[is_open & !is_after])
    leader[rows] <- rows[match(key[rows], key[rows])]
    is_joined[rows] <- TRUE
  }
  match(leader, unique(leader))
}
