# nvprof's events and metrics with a line for each: averaged over a kernel's launches, or, from
# CUDA 5, listed for each launch.

read_nvprof_counters <- function(section, scan) {
  # In text, "[ 100 101 ]" has one value for each SM or other instance.
  joined <- function(text) {
    gsub("(?:\\G(?!^)|\\[ *)([^] ]+) +(?:\\]|(?=[^]]+\\]))", "\\1|", text, perl = TRUE)
  }
  table <- nvprof_table(section, scan, joined)
  owners <- if (is.na(table$separator)) headings_over(table$rows)
  is_heading <- matches("^\\W*(Device \"|Kernel: )", table$rows$text)
  table <- take_table_rows(table, !is_heading | table$rows$line %in% scan$unended_line)
  name_at <- column_at(table, "(event|metric) name")
  at <- column_at(table, "avg")
  lists <- if (!is.na(at)) table$cells[[at]]
  if (!is.na(at)) {
    is_list <- matches(" \\(\\d+ instances\\)$", table$cells[[name_at]])
    table$cells[[at]] <- replace(without_level_names(lists), is_list & nzchar(lists), "-")
  }
  columns <- list(
    device = column("device", "text"),
    method = column("kernel", "name", is.null(owners)),
    numCalls = column("invocations", "count", TRUE),
    counter = column("(event|metric) name", "text", TRUE),
    value = column("avg", "counter")
  )
  rows <- read_rows(table, columns, scan, nvprof_notation)
  rows$unit <- rep_len(attr(rows, "unit")$value %||% "", nrow(rows))
  rows <- with_size_base(rows, 1024)
  rows <- with_columns(rows, if (!is.null(owners)) take_rows(owners, match(rows$line, owners$line)))
  note_lines(scan, rows$line[is.na(rows$method)], "a 'Kernel:' line first")
  rows <- take_rows(rows, !is.na(rows$method) & !is.null(rows[["value"]]))
  rows <- with_instances(rows, lists[match(rows$line, table$rows$line)], scan)

  kernel <- group_numbers(rows[intersect(c("device", "method"), names(rows))])
  first <- take_rows(rows, !duplicated(kernel))
  kernels <- c(first[c("method", "numCalls")], split_devices(first[["device"]]))
  list(counter_listing(rows, kernel, kernels, table$headers[name_at], "counters"))
}

# The device and kernel that each line stands under.
headings_over <- function(lines) {
  under <- function(pattern) {
    found <- captures(pattern, without_padding(lines$text))[[1]]
    c(NA, found[!is.na(found)])[cumsum(!is.na(found)) + 1]
  }
  new_table(list(
    line = lines$line,
    device = under("^\\s*Device \"(.*)\""),
    method = under("^\\s*Kernel: +(.*\\S)")
  ))
}

# Gives each instance of "active_cycles (15 instances)" a row, from its list of values.
with_instances <- function(rows, lists, scan) {
  counted <- captures("^(.*) \\((\\d+) instances\\)$", rows$counter)
  listed <- which(!is.na(counted[[1]]))
  if (length(listed) == 0) {
    return(rows)
  }
  values <- strsplit(lists[listed], "[|,] *")
  numbers <- split_numbers(without_level_names(unlist(values)))
  base <- base_units(numbers$unit)

  owner <- rep(listed, lengths(values))
  is_bad <- is.na(numbers$point) & !numbers$is_absent
  damaged <- sort(union(owner[is_bad], listed[lengths(values) != as.double(counted[[2]][listed])]))
  note_lines(scan, rows$line[damaged], "a number for each instance")
  instances <- take_rows(rows, owner)
  instances$counter <- instance_name(counted[[1]][owner], sequence(lengths(values)) - 1L)
  instances$value <- signif(in_base_units(numbers$point, base) * 1.024^base$power, 15)
  instances$unit <- base$unit
  bind_tables(list(
    take_rows(rows, is.na(counted[[1]])),
    take_rows(instances, !owner %in% damaged)
  ))
}

# `rows` have a `counter`, `value` and `unit`, and belong to the operations numbered in `owner`.
counter_listing <- function(rows, owner, operations, ...) {
  counters <- unique(rows$counter)
  rows$counter <- distinct_counter_names(counters)[match(rows$counter, counters)]
  n_rows <- length(operations$method)
  columns <- spread_counters(owner, rows$counter, rows$value, n_rows)
  units <- counter_units(columns, spread_counters(owner, rows$counter, rows$unit, n_rows))
  trace_listing(new_table(c(operations, columns), n_rows), units, ...)
}

# "0  1  2, active_cycles, void f(int, int), 2001108 2001177": not every comma separates fields.
read_nvprof_event_lists <- function(section, scan) {
  lines <- take_rows(section, seq_len(nrow(section)) > 1)
  found <- captures(
    "^ *(\\d{1,9}) +(\\d{1,9}) +(\\d{1,9}), *(\\w+), *(.+), *(\\d+(?: +\\d+)*) *$",
    without_padding(gsub("\"", "", lines$text))
  )
  n_values <- lengths(strsplit(found[[6]], " +"))
  is_short <- n_values < stats::ave(n_values, paste(found[[1]], found[[4]]), FUN = max)
  is_cut <- lines$line %in% scan$unended_line & grepl("^ *\\d", lines$text)
  if (any(is_cut) && sum(found[[4]] %in% found[[4]][is_cut]) > 1) {
    # It is whole if it has all its values, and the last is as long as any.
    digits <- nchar(strsplit(found[[6]][is_cut], " +")[[1]])
    is_cut[is_cut] <- is_short[is_cut] || length(digits) < 2 || digits[length(digits)] < max(digits)
  }
  if (any(is_cut) || section$line[1] %in% scan$unended_line) {
    note_cut(scan$source, scan$unended_line)
  }
  is_good <- !is.na(found[[1]]) & !is_short & !is_cut
  is_damaged <- !is_good & !is_cut & grepl("^ *\\d+ +\\d+ +\\d+,", lines$text)
  expected <- "a device, context, stream, event, kernel and a number for each SM"
  note_lines(scan, lines$line[is_damaged], expected)

  found <- lapply(found, `[`, is_good)
  # An event's second line for a kernel is of that kernel's second launch.
  kernel <- do.call(paste, found[c(1:3, 5)])
  launch <- group_numbers(list(kernel, repetitions(paste(kernel, found[[4]]))))
  first <- lapply(found, `[`, !duplicated(launch))
  values <- strsplit(found[[6]], " +")
  owner <- rep(seq_along(values), lengths(values))
  counter <- found[[4]][owner]
  is_listed <- lengths(values)[owner] > 1
  counter[is_listed] <- instance_name(counter, sequence(lengths(values)) - 1L)[is_listed]
  rows <- list(
    counter = counter,
    value = as.double(unlist(values)),
    unit = character(length(owner))
  )
  places <- structure(lapply(first[1:3], as.integer), names = c("device", "context", "streamid"))
  list(counter_listing(rows, launch[owner], c(list(method = first[[5]]), places)))
}
