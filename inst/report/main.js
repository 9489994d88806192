// Starts the script. All of the page but the timeline can be read without it.
import { listenToKeys } from "./keyboard.js";
import { listenToPointer } from "./pointer.js";
import { listenToChoices } from "./selection.js";
import { makeSortable } from "./sort.js";
import { readSpans } from "./spans.js";
import { Timeline } from "./timeline.js";
import { hideTooltip } from "./tooltip.js";

const kernelTable = document.querySelector(".sortable");
if (kernelTable instanceof HTMLTableElement) makeSortable(kernelTable);

const packedSpans = document.querySelector("#spans")?.textContent;
if (packedSpans) {
  const timeline = new Timeline(await readSpans(packedSpans));
  listenToPointer(timeline);
  listenToKeys(timeline);
  listenToChoices(timeline);
  document.addEventListener("scroll", hideTooltip);
}
