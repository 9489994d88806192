# The page's table of the most sampled lines inside kernels.

hot_line_section <- function(x, kernels, can_light) {
  most_rows <- 30L
  lines <- table_of(x, "hotlines")
  is_shown <- is_whole_profile(x) | (lines$run %in% x$run & lines$kernel %in% x$name)
  lines <- take_rows(lines, which(is_shown)[order(-lines$samples[is_shown])])
  if (nrow(lines) == 0) {
    return(NULL)
  }
  page_section(
    "Hot lines",
    remarks("Where the kernels' warps were when they were sampled, and what they were doing."),
    page_table(
      "hot",
      element("th", class = c("text", NA, "words"), c("Code", "Samples", "Mostly")),
      hot_line_rows(utils::head(lines, most_rows), run_labels(x), kernels, can_light)
    ),
    remarks(left_out_note(nrow(lines), most_rows, "cudaTable(x, \"hotlines\")"))
  )
}

hot_line_rows <- function(lines, run_labels, kernels, can_light) {
  own <- lapply(lines$kernel, function(name) which(kernels$name == name))
  can_light <- can_light & lengths(own) > 0
  where <- paste0(
    if (length(run_labels) > 1) paste0(run_labels[lines$run], ", "),
    ifelse(lengths(own) > 0, kernels$label[vapply(own, `[`, 1L, 1)], page_text(lines$kernel)),
    ifelse(
      is.na(lines$line),
      "",
      sprintf(", %s:%d", sub(".*/", "", page_text(lines$file)), lines$line)
    )
  )
  code <- ifelse(is.na(lines$code), "(no source)", lines$code)
  element(
    "tr",
    `data-kernels` = ifelse(can_light, vapply(own, paste, "", collapse = " "), NA),
    element("td", class = "text", light_button(can_light, element("code", code)), remarks(where)),
    element(
      "td",
      class = "bar gputime",
      style = share_style(lines$share),
      format_share(lines$share)
    ),
    element("td", class = "words", lines$stall)
  )
}
