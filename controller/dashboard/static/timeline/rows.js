// One entry of the timeline, which opens to show its details.

import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { clock } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { redraw } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import { button, callout, errorText, factList } from "../lib/widgets.js";
import { store } from "../stack/store.js";
import { differenceList } from "./differences.js";
import { keyOf } from "./feed.js";
import { confirmUndo } from "./undo.js";
import { tell } from "./wording.js";

/** @typedef {import("./feed.js").Entry} Entry */

export class Rows {
  /** @type {Map<string, Child>} The details of the open ones. */
  #opened = new Map();

  /**
   * @param {Entry} entry
   * @param {string | null} head
   */
  view(entry, head) {
    const { commit, event, ts } = entry;
    const key = keyOf(entry);
    const isUndo = /^(Undid|Went back to) /.test(commit?.message ?? "");
    /** @type {import("./wording.js").Telling} */
    const told = event
      ? tell(event, entry.problem)
      : { icon: isUndo ? "undo" : "edit", tone: "info", title: commit?.message ?? "" };
    const open = this.#opened.has(key);
    const short = commit?.hash.slice(0, 8);
    return h(
      "li.moment",
      { key, class: commit && "is-commit" },
      h(
        "button.moment-line",
        { type: "button", "aria-expanded": open, onclick: () => this.#toggle(entry) },
        h("time", { datetime: new Date(ts).toJSON() }, clock(ts)),
        h(`span.moment-mark.tone-${told.tone}`, null, icon(told.icon)),
        h(
          "span.moment-text",
          null,
          h("span.moment-title", null, told.title),
          told.detail && h("span.moment-detail", null, " ", told.detail),
        ),
        short && h("span.moment-hash.mono", null, short),
        icon("chevron"),
      ),
      open &&
        h(
          "div.moment-body",
          null,
          this.#opened.get(key),
          commit && commit.hash === head && h("p.hint", null, "This is the latest commit."),
          commit &&
            commit.hash !== head &&
            button("Go back to here", () => confirmUndo(commit.hash), {
              icon: "undo",
              class: "small",
            }),
        ),
    );
  }

  /** @param {Entry} entry */
  async #toggle(entry) {
    const key = keyOf(entry);
    if (!this.#opened.delete(key)) {
      this.#opened.set(key, entry.event ? facts(entry.event) : h("p.hint", null, "Loading…"));
      redraw();
      const changes = entry.commit && (await changesOf(entry.commit.hash));
      if (changes && this.#opened.has(key)) this.#opened.set(key, changes);
    }
    redraw();
  }
}

/**
 * @param {string} hash
 * @returns {Promise<Child>}
 */
async function changesOf(hash) {
  try {
    const { commits, warnings } = await api("GET", path`/history?limit=1&start=${hash}`);
    const { operations } = commits[0];
    if (operations.length) return differenceList(operations);
    return h("p.hint", null, warnings.join(" ") || "There is no difference to show.");
  } catch (failure) {
    return callout("bad", errorText(ApiError.from(failure)));
  }
}

/** @param {StackEvent} event */
function facts({ type, payload }) {
  const given = Object.entries(payload).filter(([key, value]) => key !== "id" && value !== null);
  const shown = given.map(([key, value]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  const row = store.byId.get(payload.id);
  const logs = row && href("logs", { service: row.label });
  return [
    factList({ event: type, ...Object.fromEntries(shown) }),
    logs && h("a.button.small", { href: logs }, icon("logs"), `Logs of ${row.label}`),
  ];
}
