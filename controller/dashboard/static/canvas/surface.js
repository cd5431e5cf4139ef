// The canvas itself: a dotted plane that pans and zooms, with its controls.

import { h } from "../lib/dom.js";
import { redrawNow } from "../lib/redraw.js";
import { iconButton } from "../lib/widgets.js";
import { Gestures } from "./gestures.js";
import { Viewport } from "./viewport.js";

const STEP = 1.25;
const READABLE = 0.5; // the least zoom that a canvas opens at

/** @type {Record<string, Point | undefined>} */
export const ARROWS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/**
 * What is on the plane. Its parts carry `data-item`, which is how they are known here.
 * @typedef {object} Scene
 * @property {() => Box} bounds
 * @property {() => Box | undefined} origin What to show first, if all of it would be too small.
 * @property {(item: string) => Box | undefined} boxOf
 * @property {(event: PointerEvent, at: Point) => import("./gestures.js").Press} press
 * @property {(key: string, item: string | undefined) => boolean} key Whether it was used.
 * @property {(item: string | undefined, at: Point) => void} open On a double click.
 */

export class Surface {
  viewport = new Viewport();
  #scene;

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
    this.gestures = new Gestures(this.viewport, (event, at) => scene.press(event, at));
  }

  fit() {
    this.viewport.fit(this.#scene.bounds());
  }

  /** @param {string} [item] Without one, the canvas itself. */
  focus(item) {
    redrawNow();
    const { element } = this.viewport;
    const found = item && element?.querySelector(`button[data-item="${CSS.escape(item)}"]`);
    (found instanceof HTMLElement ? found : element)?.focus({ preventScroll: true });
    if (item) this.reveal(item);
  }

  /** @param {string} item */
  reveal(item) {
    const box = this.#scene.boxOf(item);
    if (box) this.viewport.reveal(box);
  }

  /**
   * @param {string} label
   * @param {Child} plane
   * @param {Child[]} floating What stays put above the plane.
   */
  view(label, plane, ...floating) {
    const { viewport } = this;
    const { x, y, zoom } = viewport;
    const dots = 24 * zoom * (zoom < 0.5 ? 2 ** Math.ceil(-Math.log2(zoom * 2)) : 1);
    const canvas = h(
      "div.canvas",
      {
        role: "application",
        "aria-label": label,
        tabindex: 0,
        class: this.gestures.isDragging ? "dragging" : null,
        style: { "background-position": `${x}px ${y}px`, "background-size": `${dots}px ${dots}px` },
        ref: (/** @type {HTMLElement} */ element) => this.#attach(element),
        ...this.gestures.handlers,
        onkeydown: (/** @type {KeyboardEvent} */ event) => this.#key(event),
        ondblclick: (/** @type {MouseEvent} */ event) => {
          // The pointer was captured, so the event's own target is the canvas.
          const under = document.elementFromPoint(event.x, event.y);
          if (!under?.closest(".on-canvas"))
            this.#scene.open(itemOf(under), viewport.onPlane(event));
        },
      },
      h("div.plane", { style: { transform: `translate(${x}px, ${y}px) scale(${zoom})` } }, plane),
    );
    const controls = h(
      "div.canvas-bar.zoom-bar",
      null,
      iconButton("minus", "Zoom out", () => viewport.zoomBy(1 / STEP)),
      h(
        "button.zoom-level",
        {
          type: "button",
          title: "Zoom to 100%",
          onclick: () => viewport.zoomBy(1 / viewport.zoom),
        },
        `${Math.round(zoom * 100)}%`,
      ),
      iconButton("plus", "Zoom in", () => viewport.zoomBy(STEP)),
      iconButton("fit", "Fit to view", () => this.fit()),
    );
    return h("div.canvas-area", null, floating, canvas, controls);
  }

  /** @param {HTMLElement} element */
  #attach(element) {
    this.viewport.element = element;
    element.addEventListener("focusin", ({ target }) => {
      const item = itemOf(target);
      if (item && /** @type {Element} */ (target).matches(":focus-visible")) this.reveal(item);
    });
    queueMicrotask(() => {
      this.viewport.fit(this.#scene.bounds(), READABLE, this.#scene.origin());
      redrawNow(); // once it has a size, and before it is first painted
    });
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (/** @type {Element} */ (event.target).closest(".on-canvas") || event.altKey) return;
    const key = chord(event);
    const arrow = ARROWS[key];
    const own = {
      "+": () => this.viewport.zoomBy(STEP),
      "=": () => this.viewport.zoomBy(STEP),
      "-": () => this.viewport.zoomBy(1 / STEP),
      f: () => this.fit(),
    }[key];
    if (this.gestures.isDragging) {
      if (key === "Escape") this.gestures.cancel();
    } else if (!this.#scene.key(key, itemOf(event.target))) {
      if (arrow) this.viewport.panBy(-60 * arrow.x, -60 * arrow.y);
      else if (own) own();
      else return;
    }
    event.preventDefault();
    event.stopPropagation();
    redrawNow();
  }
}

/** @param {EventTarget | null} target */
export function itemOf(target) {
  const holder = target instanceof Element ? target.closest("[data-item]") : null;
  return holder?.getAttribute("data-item") ?? undefined;
}

/**
 * As in "f", "Shift+ArrowUp" or "Ctrl+Shift+z". The Command key counts as Ctrl.
 * @param {KeyboardEvent} event
 */
export function chord({ key = "", ctrlKey, metaKey, shiftKey }) {
  const shifted = shiftKey && /^[a-z]/i.test(key); // for a sign, Shift is part of typing it
  const name = key.length === 1 ? key.toLowerCase() : key;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${shifted ? "Shift+" : ""}${name}`;
}
