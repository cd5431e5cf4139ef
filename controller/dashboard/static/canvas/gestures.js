// Mouse, pen and fingers on the canvas. What an editor does not take as a drag pans or zooms.

import { redraw, redrawNow } from "../lib/redraw.js";
import { clamp } from "./geometry.js";

const SLOP = 4; // pixels that a click may wander

/**
 * Points are on the plane. A press with no `move` pans.
 * @typedef {object} Press
 * @property {() => void} [click]
 * @property {(to: Point) => void} [move]
 * @property {(at: Point) => void} [drop]
 * @property {() => void} [cancel]
 */

export class Gestures {
  /** @type {Map<number, Point>} */
  #pointers = new Map();
  /** @type {{ press: Press, from: Point, moved: boolean } | null} */
  #held = null;
  #viewport;
  #press;

  /**
   * @param {import("./viewport.js").Viewport} viewport
   * @param {(event: PointerEvent, at: Point) => Press} press
   */
  constructor(viewport, press) {
    this.#viewport = viewport;
    this.#press = press;
  }

  get isDragging() {
    return Boolean(this.#held?.moved);
  }

  handlers = {
    onpointerdown: (/** @type {PointerEvent} */ event) => this.#down(event),
    onpointermove: (/** @type {PointerEvent} */ event) => this.#move(event),
    onpointerup: (/** @type {PointerEvent} */ event) => this.#up(event),
    onpointercancel: (/** @type {PointerEvent} */ event) => {
      this.#pointers.delete(event.pointerId);
      this.cancel();
    },
    onwheel: (/** @type {WheelEvent} */ event) => this.#wheel(event),
  };

  cancel() {
    if (this.#held?.moved) this.#held.press.cancel?.();
    this.#held = null;
    redraw();
  }

  /** @param {PointerEvent} event */
  #down(event) {
    if (event.button > 1 || /** @type {Element} */ (event.target).closest(".on-canvas")) return;
    const from = { x: event.clientX, y: event.clientY };
    if (event.isPrimary) this.#pointers.clear();
    this.#pointers.set(event.pointerId, from);
    this.#viewport.element?.setPointerCapture(event.pointerId);
    if (this.#pointers.size > 1) return this.cancel(); // a second finger makes it a pinch
    const press = event.button ? {} : this.#press(event, this.#viewport.onPlane(from));
    this.#held = { press, from, moved: false };
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [was, now] = [
      this.#pointers.get(event.pointerId),
      { x: event.clientX, y: event.clientY },
    ];
    const held = this.#held;
    if (!was || (held && !held.moved && distance(held.from, now) < SLOP)) return;
    this.#pointers.set(event.pointerId, now);
    const other = [...this.#pointers.values()].find((point) => point !== now);
    if (other) {
      const between = { x: (now.x + other.x) / 2, y: (now.y + other.y) / 2 };
      this.#viewport.panBy((now.x - was.x) / 2, (now.y - was.y) / 2);
      this.#viewport.zoomBy(distance(now, other) / (distance(was, other) || 1), between);
    } else if (held?.press.move) {
      if (!held.moved) requestAnimationFrame(() => this.#followEdge(held, event.pointerId));
      held.press.move(this.#viewport.onPlane(now));
      redraw();
    } else {
      this.#viewport.panBy(now.x - was.x, now.y - was.y);
    }
    if (held) held.moved = true;
  }

  /**
   * @param {{ press: Press }} held
   * @param {number} pointer
   */
  #followEdge(held, pointer) {
    const at = this.#pointers.get(pointer);
    if (this.#held !== held || !at) return;
    if (this.#viewport.followEdge(at)) held.press.move?.(this.#viewport.onPlane(at));
    requestAnimationFrame(() => this.#followEdge(held, pointer));
  }

  /** @param {PointerEvent} event */
  #up(event) {
    const held = this.#held;
    if (!this.#pointers.delete(event.pointerId)) return;
    this.#held = null;
    if (held?.moved) held.press.drop?.(this.#viewport.onPlane(event));
    else held?.press.click?.();
    redrawNow();
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const unit = event.deltaMode ? 16 : 1;
    // A pinch on a trackpad arrives as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      this.#viewport.zoomBy(Math.exp(clamp(-event.deltaY * unit, -25, 25) / 100), event);
    } else {
      this.#viewport.panBy(-event.deltaX * unit, -event.deltaY * unit);
    }
  }
}

/**
 * @param {Point} a
 * @param {Point} b
 */
function distance(a, b) {
  return Math.hypot(a.x - b.x, a.y - b.y);
}
