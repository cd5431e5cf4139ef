// Which part of an endless plane is in sight.

import { redraw } from "../lib/redraw.js";
import { centreOf, clamp } from "./geometry.js";

const ZOOM = { least: 0.04, most: 2 };
const MARGIN = 44;
const TOP = 76; // clear of the tools

export class Viewport {
  x = 0;
  y = 0;
  zoom = 1;
  /** @type {HTMLElement | null} */
  element = null;

  get #frame() {
    return this.element?.getBoundingClientRect() ?? new DOMRect();
  }

  /** The middle of what is in sight, on the plane. */
  get centre() {
    return this.onPlane(centreOf(this.#frame));
  }

  /** @param {Point} point In the window. */
  onPlane({ x, y }) {
    const { left, top } = this.#frame;
    return { x: (x - left - this.x) / this.zoom, y: (y - top - this.y) / this.zoom };
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  panBy(x, y) {
    this.x += x;
    this.y += y;
    redraw();
  }

  /**
   * @param {number} factor
   * @param {Point} [about] The point of the window that stays put.
   */
  zoomBy(factor, about = centreOf(this.#frame)) {
    const fixed = this.onPlane(about);
    const zoom = clamp(this.zoom * factor, ZOOM.least, ZOOM.most);
    this.panBy(fixed.x * (this.zoom - zoom), fixed.y * (this.zoom - zoom));
    this.zoom = zoom;
  }

  /**
   * @param {Box} box
   * @param {number} [least] Rather than go below this zoom, show only the part around `anchor`.
   * @param {Box} [anchor]
   */
  fit(box, least = ZOOM.least, anchor = box) {
    const { width, height } = this.#frame;
    const across = (width - MARGIN) / box.width;
    const down = (height - TOP - MARGIN) / box.height;
    this.zoom = clamp(Math.min(across, down), least, 1);
    this.x = width / 2 - centreOf(across < least ? anchor : box).x * this.zoom;
    this.y =
      down < least
        ? TOP - anchor.y * this.zoom
        : (height + TOP - MARGIN) / 2 - centreOf(box).y * this.zoom;
    redraw();
  }

  /**
   * Pan no further than it takes to bring the box into sight.
   * @param {Box} box
   */
  reveal(box) {
    const { width, height } = this.#frame;
    const shift = (
      /** @type {number} */ start,
      /** @type {number} */ size,
      /** @type {number} */ room,
    ) => Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - size));
    this.panBy(
      shift(box.x * this.zoom + this.x, box.width * this.zoom, width),
      shift(box.y * this.zoom + this.y, box.height * this.zoom, height),
    );
  }

  /**
   * Keep a dragged pointer from running out of room.
   * @param {Point} point In the window.
   * @returns {boolean} Whether it panned.
   */
  followEdge({ x, y }) {
    const { left, right, top, bottom } = this.#frame;
    const push = (/** @type {number} */ distance) => clamp(16 - distance, 0, 24) / 2;
    const [dx, dy] = [push(x - left) - push(right - x), push(y - top) - push(bottom - y)];
    if (dx || dy) this.panBy(dx, dy);
    return Boolean(dx || dy);
  }
}
