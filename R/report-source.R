# The page's listing of R source, with times beside each line.

line_figures <- c(gputime = "GPU", waittime = "Waiting", idletime = "Idle")

source_section <- function(x, places, scripts, can_light) {
  if (is.null(places)) {
    return(page_section(
      "Source",
      remarks("There are no R lines here. profileCUDA() records them with the option 'rstack'.")
    ))
  }
  lines <- with_columns(places$lines, list(place = seq_len(nrow(places$lines))))
  figures <- Filter(function(times) !anyNA(times), lines[names(line_figures)])
  lines$has_time <- rowSums(figures) > 0
  listings <- source_listings(lines, scripts)
  if (length(listings) == 0) {
    return(NULL)
  }
  rows <- Map(listings, names(listings), f = function(listing, title) {
    joined(
      element("tr", element("th", class = "file", colspan = ncol(figures) + 2L, title)),
      listing_rows(listing, figures, can_light & lines$has_time)
    )
  })
  headings <- joined(
    element("th", class = "number", "Line"),
    element("th", class = "text", "Code"),
    element("th", class = names(figures), line_figures[names(figures)])
  )
  page_section(
    "Source",
    remarks(paste(
      figures_note(x, names(figures)),
      if (can_light) "Click a line to light up its operations." else ""
    )),
    page_table("listing", headings, do.call(joined, unname(rows)))
  )
}

figures_note <- function(x, shown) {
  paste(
    "GPU is the time of the work that a line launched.",
    if ("idletime" %in% shown) {
      paste0(
        "Waiting is how long R waited there for a busy GPU, and idle how long a GPU had nothing to do.",
        if (length(unique(x$run)) > 1) " Runs that share a GPU divide its idle time between them."
      )
    } else {
      switch(
        idle_obstacle(x),
        replayed = "For waiting and idle time, profile again with no counters.",
        dropped = "With records missing, waiting and idle time are not known.",
        "Waiting and idle time need a whole profile, made with the option 'rstack'."
      )
    }
  )
}

# A listing for each file in which time was spent, named by its title. Lines that have no number,
# or only one within what was typed, go in the order in which they first ran.
source_listings <- function(lines, scripts) {
  unplaced <- nrow(lines)
  has_file <- !is.na(lines$srcline) & !lines$srcfile %in% c(NA, "<console>")
  paths <- unique(lines$srcfile[has_file & lines$has_time])
  files <- lapply(paths, function(path) {
    file_listing(
      scripts[[match(path, names(scripts))]],
      take_rows(lines, has_file & lines$srcfile == path)
    )
  })
  titles <- sub(".*/", "", page_text(paths))
  titles <- ifelse(titles %in% titles[duplicated(titles)], page_text(paths), titles)
  is_read <- vapply(files, function(listing) !is.null(attr(listing, "n_lines")), NA)
  names(files) <- paste0(titles, ifelse(is_read, "", " (only the lines that were recorded)"))

  unnumbered <- function(place, text = lines$code[place]) {
    if (any(lines$has_time[place])) {
      new_frame(list(number = rep(NA_integer_, length(place)), text = text, place = place))
    }
  }
  others <- list(
    "Statements, in the order they first ran" = unnumbered(setdiff(which(!has_file), unplaced)),
    "Elsewhere" = unnumbered(unplaced, "(no line of yours is known)")
  )
  c(files, Filter(Negate(is.null), others))
}

# All the bars have one scale, so that columns can be compared.
listing_rows <- function(listing, figures, can_light) {
  can_light <- can_light[listing$place] %in% TRUE
  cells <- Map(figures, names(figures), f = function(times, name) {
    times <- replace(times, times == 0, NA)[listing$place]
    element(
      "td",
      class = paste("bar", name),
      style = share_style(times / max(unlist(figures))),
      format_time(times)
    )
  })
  row <- list(
    "tr",
    `data-place` = ifelse(can_light, listing$place, NA),
    element("td", class = "number", listing$number),
    element("td", class = "text", light_button(can_light, element("code", listing$text)))
  )
  gap <- element(
    "tr",
    class = "gap",
    element("td", class = "number", title = "Lines left out", "\u22ee"),
    element("td", colspan = ncol(figures) + 1L)
  )
  follows_gap <- (diff(c(0, listing$number)) > 1) %in% TRUE
  joined(
    html(paste0(markup_if(follows_gap, gap), do.call(element, c(row, unname(cells))))),
    if (isTRUE(attr(listing, "n_lines") > max(listing$number))) gap
  )
}
