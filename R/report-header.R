# The top of the page: where the time went, and what the profile lacks.

idle_phrases <- c(
  R = "computing in R",
  blocked = "R sleeping, reading or waiting",
  gc = "garbage collection",
  alloc = "allocating and freeing memory",
  load = "starting CUDA and loading modules",
  launch = "CUDA calls",
  profiler = "the profiler"
)

report_header <- function(x, idle, kernels, section_titles) {
  is_whole <- is_whole_profile(x)
  use <- if (nrow(x) > 0 && has_true_gaps(x)) gpu_use(x)
  facts <- c(
    headline(x, is_whole),
    if (is_whole && !all(is.na(x$start))) device_lines(x),
    if (is_whole) memory_notes(x)
  )
  links <- element("a", href = paste0("#", section_id(section_titles)), section_titles)
  element(
    "header",
    joined(
      element("nav", `aria-label` = "Sections", joined(element("b", "RCUDA"), links)),
      element("h1", time_sentence(x, use, idle, kernels)),
      if (!is.null(use)) time_bar(use, idle),
      remarks(paste(facts, collapse = " ")),
      element("p", class = "warning", role = "note", as.character(caveats(x, is_whole)))
    )
  )
}

time_sentence <- function(x, use, idle, kernels) {
  if (nrow(x) == 0) {
    return("This profile has no GPU operations.")
  }
  if (!isTRUE(kernels$gputime[1] > 0)) {
    return("This profile's operations have no GPU times.")
  }
  total <- if (is.null(use)) {
    sprintf("The GPU's work took %s", unbroken_time(sum(x$gputime, na.rm = TRUE)))
  } else {
    sprintf(
      "%s %s busy for %s of %s%s (%s)",
      if (use$n_runs > 1) sprintf("Over %d runs, the", use$n_runs) else "The",
      if (use$has_several) "GPUs were" else "GPU was",
      unbroken_time(use$busy),
      if (use$has_several) "their combined " else "",
      unbroken_time(use$wall),
      format_share(use$busy / use$wall)
    )
  }
  was_mostly_idle <- NROW(idle) > 0 && isTRUE(use$busy < use$wall / 2)
  detail <- if (was_mostly_idle) {
    idle_clause(x, idle)
  } else {
    work_clause(kernels, if (is.null(use)) "it" else "the work")
  }
  joined(total, "; ", detail, ".", separator = "")
}

work_clause <- function(kernels, whole) {
  share <- if (nrow(kernels) == 1) "all" else format_share(kernels$share[1], 0L)
  joined(share, "of", whole, "was", element("code", kernels$label[1]), separator = " ")
}

idle_clause <- function(x, idle) {
  by_cause <- cause_totals(idle)
  cause <- names(which.max(by_cause))
  own <- take_rows(idle, idle$cause == cause)
  lines <- group_stacks(x, own, "line")
  by_site <- sum_by(own$duration, lines$site, max(lines$site, 1L, na.rm = TRUE))
  top <- take_rows(lines, match(which.max(by_site), lines$site))
  has_line <- max(by_site) > sum(own$duration) / 2 && !is.na(top$code)
  joined(
    sprintf(
      "the largest part of the rest, %s, went to %s",
      unbroken_time(by_cause[[cause]]),
      idle_phrases[[cause]]
    ),
    if (has_line) ", mostly at ",
    if (has_line) element("code", trim_text(page_text(place_labels(top)), 60)),
    separator = ""
  )
}

unbroken_time <- function(microseconds) {
  sub(" ", "\u00a0", format_time(microseconds), fixed = TRUE)
}

cause_totals <- function(idle) {
  totals <- sum_by(idle$duration, match(idle$cause, idle_causes), length(idle_causes))
  structure(totals, names = idle_causes)
}

time_bar <- function(use, idle) {
  causes <- if (NROW(idle) == 0) c(idle = use$wall - use$busy) else cause_totals(idle)
  times <- c(busy = use$busy, sort(causes[causes > 0], decreasing = TRUE))
  titles <- c(busy = "GPU busy", idle = "idle", category_titles)[names(times)]
  colours <- c(busy = category_colours[["kernel"]], idle = category_colours[["blocked"]])
  colours <- c(colours, category_colours)[names(times)]
  shares <- times / use$wall
  parts <- element("span", style = paste0("background:", colours, ";", share_style(shares)))
  joined(
    element("div", class = "time-bar", `aria-hidden` = "true", joined(parts)),
    colour_legend(colours, paste(titles, format_share(shares)))
  )
}

colour_legend <- function(colours, titles) {
  items <- element("li", style = paste0("--colour:", colours), titles)
  element("ul", class = "legend", joined(items))
}
