// A scrolling list that draws only the rows in sight. Rows have any height, and whatever changes
// above or below, the row that the user is looking at stays where it is.

import { render } from "../lib/dom.js";

const GUESSED_HEIGHT = 21;
const OVERSCAN = 400;
const NEAR = 4;

/** @template {{ key: string }} Item */
export class VirtualList {
  element = document.createElement("div");
  /** @type {Item[]} */
  items = [];
  #canvas = this.element.appendChild(document.createElement("div"));
  #rows = this.#canvas.appendChild(document.createElement("div"));
  /** @type {Map<string, number>} */
  #heights = new Map();
  /** @type {number[]} Where each item begins, and last where they all end. */
  #tops = [0];
  #scrollTop = 0;
  /** @type {{ key: string, centre: boolean } | null} */
  #wanted = null;
  #draw;
  #observer;

  /**
   * @param {(item: Item) => VNode} draw
   * @param {() => void} moved Called when it needs an `update`.
   */
  constructor(draw, moved) {
    this.#draw = draw;
    this.#canvas.className = "virtual-canvas";
    this.#rows.className = "virtual-rows";
    this.element.addEventListener("scroll", moved, { passive: true });
    this.#observer = new ResizeObserver(moved);
    this.#observer.observe(this.element);
    this.#observer.observe(this.#rows);
  }

  dispose() {
    this.#observer.disconnect();
  }

  get distanceToEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight;
  }

  /** How the user has scrolled since the last update. */
  get gesture() {
    const moved = this.element.scrollTop - this.#scrollTop;
    if (this.distanceToEnd > NEAR) return moved < -1 ? "up" : null;
    return moved > 1 ? "to the end" : null;
  }

  /** The items in sight. */
  get visible() {
    const { scrollTop, clientHeight } = this.element;
    return this.items.slice(this.#indexAt(scrollTop), this.#indexAt(scrollTop + clientHeight) + 1);
  }

  /**
   * At the next update, bring this item into sight.
   * @param {string} key
   * @param {boolean} [centre]
   */
  reveal(key, centre = false) {
    this.#wanted = { key, centre };
  }

  /**
   * @param {Item[]} items
   * @param {boolean} stickToEnd
   * @param {(item: Item) => boolean} isSteady Whether an item keeps its place among the others.
   */
  update(items, stickToEnd, isSteady) {
    const { element } = this;
    const first = this.#indexAt(element.scrollTop);
    const anchors = this.visible
      .map((item, index) => ({ item, above: element.scrollTop - this.#top(first + index) }))
      .filter(({ item }) => isSteady(item));
    this.items = items;
    if (this.#heights.size > 2 * items.length + 1000) this.#forgetOldHeights();
    const indexOf = (/** @type {string | undefined} */ key) =>
      items.findIndex((item) => item.key === key);
    const anchor = anchors.find(({ item }) => indexOf(item.key) >= 0);
    const [anchored, wanted] = [indexOf(anchor?.item.key), indexOf(this.#wanted?.key)];

    // Drawing rows reveals their true heights, which moves the rest: repeat until it settles.
    for (let pass = 0; pass < 4; pass++) {
      const total = this.#layOut();
      let top = anchor ? this.#top(anchored) + anchor.above : element.scrollTop;
      if (stickToEnd) top = total;
      else if (wanted >= 0) top = this.#topThatShows(wanted, top);
      top = Math.max(0, Math.min(top, total - element.clientHeight));
      if (Math.abs(element.scrollTop - top) >= 1) element.scrollTop = top;
      if (!this.#drawAround(top)) break;
    }
    this.#wanted = null;
    this.#scrollTop = element.scrollTop;
  }

  /** @param {number} index */
  #top(index) {
    return this.#tops[index] ?? 0;
  }

  /**
   * @param {number} index
   * @param {number} top
   */
  #topThatShows(index, top) {
    const [start, end, room] = [this.#top(index), this.#top(index + 1), this.element.clientHeight];
    return this.#wanted?.centre ? start - room / 2.5 : Math.min(start, Math.max(top, end - room));
  }

  #layOut() {
    let total = 0;
    this.#tops = [0];
    for (const { key } of this.items) {
      total += this.#heights.get(key) ?? GUESSED_HEIGHT;
      this.#tops.push(total);
    }
    this.#canvas.style.height = `${total}px`;
    return total;
  }

  /**
   * @param {number} top
   * @returns {boolean} Whether a row turned out to have another height than we thought.
   */
  #drawAround(top) {
    const first = this.#indexAt(top - OVERSCAN);
    const shown = this.items.slice(
      first,
      this.#indexAt(top + this.element.clientHeight + OVERSCAN) + 1,
    );
    this.#rows.style.top = `${this.#top(first)}px`;
    render(this.#rows, shown.map(this.#draw));
    let surprised = false;
    shown.forEach(({ key }, index) => {
      const height = this.#rows.children[index]?.getBoundingClientRect().height;
      if (!height || Math.abs(height - (this.#heights.get(key) ?? GUESSED_HEIGHT)) < 0.1) return;
      this.#heights.set(key, height);
      surprised = true;
    });
    return surprised;
  }

  /** @param {number} offset */
  #indexAt(offset) {
    let [low, high] = [0, this.items.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.#top(middle) <= offset) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  #forgetOldHeights() {
    const keys = new Set(this.items.map((item) => item.key));
    for (const key of this.#heights.keys()) if (!keys.has(key)) this.#heights.delete(key);
  }
}
