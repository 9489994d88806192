# The timeline's markup.

timeline_section <- function(x, timeline) {
  if (nrow(timeline$spans) == 0) {
    note <- paste(
      "This log has no start times, so there is no timeline. A trace has them, as does",
      "the command-line profiler's log with the option 'gpustarttimestamp'."
    )
    return(if (nrow(x) > 0) page_section("Timeline", remarks(note)))
  }
  categories <- intersect(span_categories(), unique(timeline$spans$category))
  categories <- categories[!duplicated(category_titles[categories])]
  panel <- element(
    "div",
    id = "panel",
    joined(
      timeline_controls(),
      element("canvas", id = "axis", `aria-hidden` = "true"),
      element(
        "div",
        id = "lanes",
        tabindex = "0",
        role = "application",
        `aria-label` = "Timeline",
        `aria-describedby` = "keys",
        lane_rows(x, timeline$lanes)
      ),
      colour_legend(category_colours[categories], category_titles[categories])
    )
  )
  # The panel is not inside the section, as it must be free to stay in view all down the page.
  joined(
    page_section(
      "Timeline",
      element("p", id = "keys", class = "remark", timeline_help),
      remarks(omission_notes(x))
    ),
    panel,
    element("div", id = "outline", hidden = ""),
    element("div", id = "tooltip", role = "status")
  )
}

timeline_help <- paste(
  "Drag to pan. To zoom, double-click, or scroll with Ctrl held.",
  "Keys: + and \u2212 zoom, \u2190 and \u2192 pan, 0 shows all, \u2191 and \u2193 choose a lane,",
  "N and P step through it. Where spans are thinner than a pixel, the solid part is their share of the time."
)

timeline_controls <- function() {
  button <- function(id, text, ...) element("button", type = "button", id = id, ..., text)
  element(
    "div",
    class = "controls",
    joined(
      button("zoom-out", "\u2212", `aria-label` = "Zoom out"),
      button("zoom-in", "+", `aria-label` = "Zoom in"),
      button("show-all", "All"),
      element("span", id = "shown", class = "remark"),
      element(
        "div",
        id = "selection",
        element("span", id = "lit", role = "status"),
        button("show-lit", "Zoom to them", hidden = ""),
        button("clear", "Clear", hidden = "")
      )
    )
  )
}

lane_rows <- function(x, lanes) {
  runs <- table_of(x, "runs")
  run <- match(lanes$run, runs$run)
  host <- ifelse(is.na(runs$host), "", paste0(", on ", page_text(runs$host)))
  headings <- element("h3", paste0(run_titles(x), host)[run])
  rows <- element(
    "div",
    class = "lane",
    element("span", title = lanes$label, lanes$label),
    element("canvas")
  )
  joined(html(paste0(markup_if(nrow(runs) > 1 & !duplicated(run), headings), rows)))
}
