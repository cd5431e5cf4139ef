// One scrolling log: a feed, the list that shows it, and what the user has chosen and opened there.

import { ApiError, api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { toast } from "../lib/overlays.js";
import { onRedraw, redraw } from "../lib/redraw.js";
import { button, callout, errorText } from "../lib/widgets.js";
import { store } from "../stack/store.js";
import { Feed } from "./feed.js";
import { toRecords } from "./records.js";
import { finderFor } from "./rich-text.js";
import { canOpen, gapRow, lineRow, ROW_ACTIONS } from "./row.js";
import { VirtualList } from "./virtual-list.js";

/** @typedef {import("./records.js").LogRecord} LogRecord */
/** @typedef {LogRecord | { key: "start" | "end", line?: undefined }} Item */

const LOAD_WITHIN = 600; // pixels of an end

export class Pane {
  /** @type {LogRecord[]} */
  #records = [];
  #version = -1;
  /** @type {Set<string>} */
  #opened = new Set();
  /** @type {string | null} */
  #chosen = null;
  /** @type {string | null} */
  #hovered = null;
  /** @type {import("./feed.js").Place | null} Where to scroll once the lines have come. */
  #destination = null;
  /** @type {string | null} The row that stays in sight as more lines load, until the user moves. */
  #pinned = null;
  #list;
  #find;
  #filtered;
  #whole;
  #stopPainting;

  /**
   * @param {string} label
   * @param {Search} search
   * @param {Cursors} floor
   */
  constructor(label, search, floor) {
    this.feed = new Feed(search, floor, redraw);
    this.#find = finderFor(search);
    this.#whole = !(search.text || search.grep || search.where?.length || search.trace);
    this.#filtered = !this.#whole || Boolean(search.level);
    this.#list = new VirtualList((/** @type {Item} */ item) => this.#row(item), redraw);
    Object.assign(this.#list.element, {
      className: "log-list",
      tabIndex: 0,
      role: "region",
      ariaLabel: label,
    });
    this.#list.element.onkeydown = (event) => this.#onKey(event);
    this.#list.element.addEventListener("wheel", (event) => this.#onWheel(event), {
      passive: true,
    });
    for (const type of ["wheel", "keydown", "pointerdown"])
      this.#list.element.addEventListener(
        type,
        () => {
          this.#pinned = null;
        },
        { passive: true },
      );
    this.#stopPainting = onRedraw(() => this.#paint());
  }

  dispose() {
    this.feed.close();
    this.#list.dispose();
    this.#stopPainting();
  }

  /** @param {import("./feed.js").Place | null} place */
  open(place) {
    [this.#destination, this.#chosen, this.#pinned] = [place, null, null];
    return this.feed.open(place);
  }

  /** When the first row in sight was written, unless the pane is following. */
  get viewedAt() {
    const line = this.#list.visible.find((item) => item.line)?.line;
    return this.feed.following || !line ? null : line.us / 1000;
  }

  /**
   * @param {Child} whenEmpty
   * @param {() => void} follow
   */
  view(whenEmpty, follow) {
    const { feed } = this;
    const retry = () =>
      feed.loaded && feed.lines.length ? follow() : this.open(this.#destination);
    const empty = feed.loaded && !feed.lines.length && !feed.cleared && !feed.error;
    const news = feed.unseen ? `${plural(feed.unseen, "new line")}` : "Follow";
    // The button appears under the pointer in mid-scroll, and must not swallow the rest of it.
    const onwheel = (/** @type {WheelEvent} */ event) =>
      this.#list.element.scrollBy(0, event.deltaY);
    return h(
      "div.pane-body",
      null,
      feed.error &&
        store.connection === "live" &&
        callout("bad", errorText(feed.error), button("Try again", retry, { class: "small" })),
      feed.unreachable.map((agent) =>
        callout("warn", `The agent ${agent} is out of reach. Its lines will come when it is back.`),
      ),
      this.#list.element,
      empty && h("div.pane-empty", null, whenEmpty),
      !feed.following &&
        feed.loaded &&
        button(news, follow, { icon: "down", class: "follow primary", onwheel }),
    );
  }

  /** After a lost connection, whatever failed for that reason is tried again. */
  recover() {
    if (this.feed.error?.code !== "unreachable") return;
    if (this.feed.loaded) this.feed.error = null;
    else this.open(this.#destination);
  }

  #paint() {
    const { feed } = this;
    const list = this.#list;
    if (!list.element.isConnected) return;
    if (list.gesture === "up") feed.pause();
    else if (list.gesture === "to the end" && !feed.following && !feed.hasNewer && feed.loaded)
      feed.resume();
    if (this.#version !== feed.version) {
      this.#version = feed.version;
      this.#records = feed.loaded ? toRecords(feed.lines, this.#whole) : [];
      if (this.#pinned && !feed.following) list.reveal(this.#pinned, true);
    }
    if (feed.loaded && this.#destination) this.#arrive(this.#destination);
    /** @type {Item[]} */
    const items = [{ key: "start" }, ...this.#records, { key: "end" }];
    list.update(items, feed.following, (item) => Boolean(item.line && !item.line.skipped));
    if (!feed.loaded || feed.error) return;
    if (feed.hasOlder && !feed.cleared && list.element.scrollTop < LOAD_WITHIN && feed.hasRoom)
      feed.loadOlder();
    if (feed.hasNewer && list.distanceToEnd < LOAD_WITHIN) feed.loadNewer();
  }

  /** @param {import("./feed.js").Place} place */
  #arrive({ ts, id, seq }) {
    this.#destination = null;
    const isIt = (/** @type {Line} */ line) => line.id === id && line.seq === seq;
    const exact = this.#records.find(({ line, rest }) => isIt(line) || rest.some(isIt));
    const near = exact ?? this.#records.find(({ line }) => line.ts >= ts) ?? this.#records.at(-1);
    if (!near) return;
    this.#list.reveal(near.key, true);
    if (exact || !id) this.#chosen = near.key;
    if (exact) this.#pinned = exact.key;
    if (exact && document.activeElement === document.body) this.#list.element.focus();
    if (exact?.rest.length) this.#opened.add(exact.key);
  }

  /** @param {Item} item */
  #row(item) {
    const { key } = item;
    if (!item.line)
      return h("div.log-edge", { key }, key === "start" ? this.#start() : this.#end());
    const toggle = () => this.#toggle(item);
    const state = {
      open: this.#opened.has(key),
      chosen: key === this.#chosen,
      hovered: key === this.#hovered,
    };
    const onpointerenter = () => {
      this.#hovered = key;
      redraw();
    };
    return h(
      "div.log-row",
      {
        key,
        onpointerenter,
        onclick: (/** @type {MouseEvent} */ event) => this.#onClick(event, item),
      },
      item.newDay && h("div.log-day", null, item.newDay),
      item.line.skipped
        ? gapRow(item.line, this.feed, this.#filtered)
        : lineRow(item, { ...state, find: this.#find, toggle }),
    );
  }

  #start() {
    const { feed } = this;
    if (feed.error) return null;
    const show = () => {
      if (!feed.hasRoom) feed.pause();
      feed.loadOlder();
    };
    const earlier = button("Show earlier lines", show, { class: "small" });
    if (feed.cleared) return ["The view was cleared.", earlier];
    if (!feed.loaded) return this.#filtered ? "Searching…" : "Loading…";
    if (feed.hasOlder) return feed.hasRoom ? "Loading earlier lines…" : earlier;
    return feed.lines.length > 0 && (this.#filtered ? "No earlier matches" : "Start of the log");
  }

  #end() {
    return this.feed.loaded && this.feed.hasNewer && "Loading later lines…";
  }

  /** @param {LogRecord} record */
  #toggle(record) {
    if (record.line.skipped) this.feed.loadGap(record.line, "last");
    else if (canOpen(record) && !this.#opened.delete(record.key)) this.#opened.add(record.key);
    this.#choose(record);
  }

  /** @param {LogRecord} record */
  #choose(record) {
    this.feed.pause();
    this.#chosen = record.key;
    this.#list.reveal(record.key);
    redraw();
  }

  /**
   * @param {MouseEvent} event
   * @param {LogRecord} record
   */
  #onClick(event, record) {
    const target = /** @type {Element} */ (event.target);
    const ownBusiness = target.closest("a, button, .tree, .trace, .log-gap");
    if (ownBusiness) return;
    if (getSelection()?.isCollapsed) this.#toggle(record);
    else this.feed.pause(); // selected text must not scroll away
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    // At once, since in a flood the next lines would undo the scroll before it is noticed.
    if (event.deltaY < 0 && this.#list.element.scrollTop > 0) this.feed.pause();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const onControl = /** @type {Element} */ (event.target).matches("a, button, summary");
    if (event.ctrlKey || event.metaKey || event.altKey || (onControl && event.key === "Enter"))
      return;
    const index = this.#records.findIndex(({ key }) => key === this.#chosen);
    const chosen = this.#records[index];
    const step = { ArrowUp: -1, k: -1, ArrowDown: 1, j: 1 }[event.key];
    if (step) {
      const inSight = this.#list.visible.findLast((item) => item.line);
      const next = chosen ? this.#records[index + step] : inSight;
      if (next?.line) this.#choose(next);
      this.#list.element.focus();
    } else if (event.key === "End" || event.key === "Escape") {
      this.#chosen = null;
      if (event.key === "End") this.feed.resume();
      redraw();
    } else if (chosen && event.key === "Enter") this.#toggle(chosen);
    else if (chosen && !chosen.line.skipped && event.key in ROW_ACTIONS)
      ROW_ACTIONS[event.key]?.(chosen);
    else return;
    event.preventDefault();
  }
}

/**
 * When the line that a link names was written.
 * @param {string} id
 * @param {number} seq
 * @returns {Promise<import("./feed.js").Place | null>}
 */
export async function locateLine(id, seq) {
  const body = { service: [id], start: { [id]: seq }, first: 1, raw: true };
  /** @type {LogWindow} */
  const found = await api("POST", "/logs/window", { body });
  const [agent] = Object.keys(found.unreachable);
  if (agent)
    throw new ApiError({ code: "unreachable", message: `The agent ${agent} is out of reach.` });
  const line = found.lines.find((each) => !each.notice);
  if (line?.seq !== seq) toast("That line is no longer in the log.", "warn");
  return line ? { ts: line.ts, id, seq } : null;
}
