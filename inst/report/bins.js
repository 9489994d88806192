// Sorts a lane's spans into those wide enough to paint, and the columns of pixels that the rest cover.
import { firstFrom } from "./spans.js";

/** @import { Lane, Spans } from "./spans.js" */
/** @import { View } from "./view.js" */

// A batch that fits in a pixel is binned at once, so a repaint's cost follows pixels, not spans.
const BATCH = 64;
// So that a span of no length still marks its column.
const MOMENT_NS = 0.01;

/** Spans that are painted alike: all of them, those that are lit up, or those that are not. */
export class Layer {
  /**
   * @param {Spans} spans
   * @param {"plain" | "dim" | "lit"} look
   * @param {Uint8Array} lit 1 for each span that is lit up.
   */
  constructor(spans, look, lit) {
    const { start, end, category } = spans;
    const kinds = spans.categories.length;
    const wanted = look === "lit" ? 1 : 0;
    const times = new Float32Array(Math.ceil(start.length / BATCH) * kinds);
    for (let i = 0; i < start.length; i++) {
      if (lit[i] !== wanted) continue;
      times[Math.floor(i / BATCH) * kinds + category[i] - 1] += end[i] - start[i] + MOMENT_NS;
    }
    this.spans = spans;
    this.look = look;
    this.lit = lit;
    this.wanted = wanted;
    /** Each batch's time in each category. */
    this.batchTimes = times;
  }

  /**
   * @param {Lane} lane
   * @param {View} view
   * @param {number} width In pixels.
   * @returns {{wide: number[], covers: Float32Array[]}} The spans of two pixels or more, and for
   *   each category that the others have, its part of each column.
   */
  bin(lane, view, width) {
    const { start, end, reach, category, categories } = this.spans;
    const { from } = view;
    const scale = width / view.width;
    /** @type {number[]} */
    const wide = [];
    /** @type {Float32Array[]} */
    const covers = [];
    const coverOf = (/** @type {number} */ kind) => (covers[kind] ??= new Float32Array(width));

    const last = firstFrom(start, lane, view.to);
    for (let i = firstFrom(reach, lane, from); i < last; i++) {
      const left = (start[i] - from) * scale;
      const beginsBatch = i % BATCH === 0 && i + BATCH <= last && left >= 0;
      const batchRight = beginsBatch ? (reach[i + BATCH - 1] - from) * scale : Infinity;
      if (batchRight - left < 1) {
        for (let kind = 0; kind < categories.length; kind++) {
          const time = this.batchTimes[(i / BATCH) * categories.length + kind];
          if (time > 0) spread(coverOf(kind), left, batchRight, time * scale);
        }
        i += BATCH - 1;
      } else if (this.lit[i] === this.wanted && end[i] >= from) {
        const right = (end[i] - from) * scale;
        if (right - left >= 2) wide.push(i);
        else spread(coverOf(category[i] - 1), left, right, right - left + MOMENT_NS * scale);
      }
    }
    return { wide, covers };
  }
}

/**
 * Shares `amount` among the columns from `left` to `right`. Those off the canvas get nothing.
 * @param {Float32Array} cover
 * @param {number} left
 * @param {number} right
 * @param {number} amount
 */
function spread(cover, left, right, amount) {
  const first = Math.floor(left);
  for (let x = Math.max(0, first); x <= right && x < cover.length; x++) {
    const overlap = Math.min(right, x + 1) - Math.max(left, x);
    cover[x] += right < first + 1 ? amount : (amount * overlap) / (right - left);
  }
}
