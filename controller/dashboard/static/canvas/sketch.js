// A design in miniature, for its card.

import { h } from "../lib/dom.js";
import { around } from "./geometry.js";

/**
 * @param {Box[]} boxes
 * @param {string[]} paths
 * @param {Box} [first] The one to stand out.
 * @param {Box} [bounds]
 */
export function sketch(boxes, paths, first, bounds = around(boxes)) {
  const spare = Math.max(0, 420 - bounds.height) / 2; // so that a small one is not blown up
  const viewBox = [bounds.x, bounds.y - spare, bounds.width || 1, bounds.height + 2 * spare];
  return h(
    "svg",
    { viewBox: viewBox.join(" "), "aria-hidden": true },
    h("path", { d: paths.join("") }),
    boxes.map((box) => h("rect", { ...box, rx: 14, class: box === first ? "first" : null })),
  );
}
