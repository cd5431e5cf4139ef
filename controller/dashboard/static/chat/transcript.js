// The messages of a thread. It scrolls from its end, so it follows what streams in by itself.

import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { redraw } from "../lib/redraw.js";
import { button, callout, errorText } from "../lib/widgets.js";
import { store } from "../stack/store.js";
import { atWork } from "./calls.js";
import { byline, messageView } from "./messages.js";

const AT_ONCE = 80;
const NEAR_PX = 60;
const ENDINGS = new Map([
  ["cancelled", "Cancelled."],
  ["interrupted", "The controller stopped before this was done."],
]);

/**
 * A leader's answer is given again when there is a list of what was left undone to add.
 * @param {ChatMessage} said
 * @param {ChatMessage | undefined} next
 */
function isRepeated({ type, speaker, text }, next) {
  const follows = type === "assistant" && next?.type === type && speaker && !next.speaker;
  return follows && next.text.startsWith(text.trim());
}

export class Transcript {
  #most = AT_ONCE;
  #from = 0;
  #atEnd = true;
  /** @type {HTMLElement | null} */
  #scroller = null;
  #thread;

  /** @param {import("./thread.js").Thread} thread */
  constructor(thread) {
    this.#thread = thread;
  }

  toEnd() {
    this.#scroller?.scrollTo({ top: 0 });
  }

  view() {
    const { row, error, id } = this.#thread;
    const messages = this.#thread.messages.filter(
      (_, at, all) => !isRepeated(all[at], all[at + 1]),
    );
    const began = messages.findLast(
      ({ type, design, text }) => type === "user" || design || text === "It runs again.",
    );
    // While the user reads further up, nothing is taken away from above them.
    const latest = Math.max(0, messages.length - this.#most);
    this.#from = this.#atEnd ? latest : Math.min(this.#from, latest);
    const shown = messages.slice(this.#from);
    const showEarlier = () => {
      this.#most = shown.length + AT_ONCE;
      redraw();
    };
    const earlier = `Show ${plural(Math.min(this.#from, AT_ONCE), "earlier message")}`;
    const running = row?.status === "running" && store.connection === "live";
    const ending = ENDINGS.get(row?.status ?? "");
    const content = h(
      "div.messages",
      { role: "log", "aria-label": "Messages", "aria-busy": running },
      this.#from > 0 && button(earlier, showEarlier, { class: "small earlier" }),
      shown.map((message, index) => [
        byline(message, shown[index - 1]),
        messageView(message, row?.id ?? id),
      ]),
      running && atWork("Working", store.now - (began?.timestamp ?? store.now)),
      ending && h("p.at-work", null, icon("clear"), ending),
      row?.problem ? callout("bad", row.problem) : error && callout("bad", errorText(error)),
    );
    const props = {
      tabindex: 0,
      ref: (/** @type {HTMLElement} */ element) => {
        [this.#scroller, this.#atEnd] = [element, true];
      },
      onscroll: () => {
        const atEnd = (this.#scroller?.scrollTop ?? 0) > -NEAR_PX;
        if (atEnd !== this.#atEnd) redraw();
        this.#atEnd = atEnd;
      },
    };
    return h(
      "div.transcript",
      { key: `of ${id}` },
      h("div.transcript-scroller", props, content),
      !this.#atEnd && button("Latest", () => this.toEnd(), { icon: "down", class: "to-latest" }),
    );
  }
}
