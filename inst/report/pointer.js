// The timeline's buttons, and what a mouse or a finger does on its lanes.
import { one } from "./dom.js";
import { spanNear } from "./spans.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { Timeline } from "./timeline.js" */

/** @param {Timeline} timeline */
export function listenToPointer(timeline) {
  const { scroller, view } = timeline;
  one("#zoom-in").addEventListener("click", () => view.zoom(2));
  one("#zoom-out").addEventListener("click", () => view.zoom(1 / 2));
  one("#show-all").addEventListener("click", () => view.showAll());

  /** @type {number | undefined} */
  let draggedAt;
  scroller.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !(event.target instanceof HTMLCanvasElement)) return;
    event.target.setPointerCapture(event.pointerId);
    draggedAt = timeline.fractionAt(event.clientX);
    hover(timeline, event);
  });
  scroller.addEventListener("pointermove", (event) => {
    if (draggedAt === undefined) return hover(timeline, event);
    const fraction = timeline.fractionAt(event.clientX);
    view.pan(draggedAt - fraction);
    draggedAt = fraction;
    hideTooltip();
  });
  for (const type of ["pointerup", "pointercancel"]) {
    scroller.addEventListener(type, () => (draggedAt = undefined));
  }
  // A tap ends with this event too, and must keep its tooltip.
  scroller.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") hideTooltip();
  });
  scroller.addEventListener("dblclick", (event) => {
    view.zoom(event.shiftKey ? 1 / 4 : 4, timeline.fractionAt(event.clientX));
    hideTooltip();
  });
  scroller.addEventListener("wheel", (event) => turnWheel(timeline, event), { passive: false });
}

/**
 * @param {Timeline} timeline
 * @param {PointerEvent} event
 */
function hover(timeline, event) {
  const { spans, view, canvases } = timeline;
  const lane = canvases.findIndex((canvas) => canvas === event.target);
  if (lane < 0) return hideTooltip();
  const time = view.from + timeline.fractionAt(event.clientX) * view.width;
  const slack = (4 / canvases[lane].clientWidth) * view.width;
  const span = spanNear(spans, spans.lanes[lane], time, slack);
  if (span === undefined) hideTooltip();
  else showTooltip(timeline, lane, span, event.clientX);
}

/**
 * The wheel alone scrolls the page. Browsers send a pinch as the wheel with Ctrl held.
 * @param {Timeline} timeline
 * @param {WheelEvent} event
 */
function turnWheel(timeline, event) {
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (event.ctrlKey || event.metaKey) {
    timeline.view.zoom(2 ** ((-event.deltaY * pixels) / 150), timeline.fractionAt(event.clientX));
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    timeline.view.pan(((event.deltaX || event.deltaY) * pixels) / timeline.axis.clientWidth);
  } else {
    return;
  }
  event.preventDefault();
  hideTooltip();
}
