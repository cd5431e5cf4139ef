// How lines, warnings and errors are spread over time. A bar is a way to jump there.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment, plural } from "../lib/format.js";
import { moveFocus } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";

const REFRESH_MS = 4000;

export class Histogram {
  /** @type {{ start: number, width: number, bars: number[][], levelledFrom?: number | null }} */
  #data = { start: 0, width: 1, bars: [] };
  #aborter = new AbortController();
  #timer = 0;
  #body;
  #askedAt = "";

  /**
   * @param {Search} search
   * @param {Cursors} floor
   * @param {() => string} progress Changes when there are new lines.
   */
  constructor(search, floor, progress) {
    this.#body = { ...search, start: floor, bars: innerWidth < 700 ? 30 : 90 };
    this.#timer = setTimeout(() => this.#refresh(progress), 100); // the lines come first
  }

  dispose() {
    this.#aborter.abort();
    clearTimeout(this.#timer);
  }

  /** @param {() => string} progress */
  async #refresh(progress) {
    const began = performance.now();
    const { signal } = this.#aborter;
    if (!document.hidden && this.#askedAt !== progress()) {
      const at = progress();
      const found = await api("POST", "/logs/histogram", { body: this.#body, signal }).catch(
        () => null,
      );
      if (found) [this.#data, this.#askedAt] = [found, at]; // the pane reports what is wrong
      redraw();
    }
    // Counting a large log takes a while, and should never take much of the machine.
    const pause = Math.max(REFRESH_MS, 10 * (performance.now() - began));
    if (!signal.aborted) this.#timer = setTimeout(() => this.#refresh(progress), pause);
  }

  /**
   * @param {number | null} viewedAt
   * @param {(ts: number) => void} jump
   */
  view(viewedAt, jump) {
    const { start, width, bars, levelledFrom } = this.#data;
    const tallest = Math.max(1, ...bars.map(([lines = 0]) => lines));
    const here = viewedAt === null ? -1 : Math.floor((viewedAt - start) / width);
    const entry = here >= 0 && here < bars.length ? here : bars.length - 1;
    const buttons = bars.map(([lines = 0, warnings = 0, errors = 0], index) => {
      const ts = start + index * width;
      const counts = [
        plural(lines, "line"),
        warnings && plural(warnings, "warning"),
        errors && plural(errors, "error"),
        lines && ts < (levelledFrom ?? 0) && "too many to tell every level",
      ];
      const label = `${moment(ts)}: ${counts.filter(Boolean).join(", ")}`;
      // A root scale, and a least height for each part, so that one error shows beside a flood.
      const height = lines ? `${Math.max(10, Math.sqrt(lines / tallest) * 100)}%` : "0";
      const parts = { error: errors, warn: warnings, other: lines - warnings - errors };
      return h(
        "button.bar",
        {
          type: "button",
          "aria-label": label,
          title: label,
          tabindex: index === entry ? 0 : -1,
          "aria-current": index === here ? true : null,
          onclick: () => jump(ts),
        },
        h(
          "span",
          { style: { height } },
          Object.entries(parts).map(
            ([name, size]) =>
              size > 0 && h(`span.bar-${name}`, { style: { "flex-grow": String(size) } }),
          ),
        ),
      );
    });
    return h(
      "div.histogram",
      null,
      h(
        "div.bars",
        { role: "toolbar", "aria-label": "Lines over time", onkeydown: moveFocus },
        buttons,
      ),
      h(
        "div.axis",
        { "aria-hidden": true },
        bars.length > 0 &&
          [0, 0.5, 1].map((part) => h("span", null, moment(start + part * width * bars.length))),
      ),
    );
  }
}
