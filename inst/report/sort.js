// Sorts a table by the column whose heading is pressed.
import { one } from "./dom.js";

/**
 * Names sort from A and figures from the largest. A second press reverses that. Blanks stay last.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascends = before ? before === "descending" : isText;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");

  const collator = new Intl.Collator("en", { numeric: true });
  const body = table.tBodies[0];
  const entries = [...body.rows].map((row) => {
    const cell = row.cells[heading.cellIndex];
    return { row, key: (isText ? one("code", cell).textContent : cell.dataset.value) ?? "" };
  });
  entries.sort((a, b) => {
    if (!a.key || !b.key) return Number(!a.key) - Number(!b.key);
    const order = isText ? collator.compare(a.key, b.key) : Number(a.key) - Number(b.key);
    return ascends ? order : -order;
  });
  body.append(...entries.map((entry) => entry.row));
}

/** @param {HTMLTableElement} table */
export function makeSortable(table) {
  for (const heading of table.rows[0].cells) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}
