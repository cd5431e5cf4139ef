// What the code in the editor would make of real lines, kept current as the user types.

import { ApiError, api } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { redraw, redrawNow } from "../lib/redraw.js";
import { callout, card, errorText, select } from "../lib/widgets.js";
import { areTelling } from "../logs/fields.js";
import { richText } from "../logs/rich-text.js";
import { store } from "../stack/store.js";

const TYPING_MS = 300;
const PASTED = "";

export class ParserPreview {
  /** @type {{ message: string, line: number | null } | null} */
  fault = null;
  /** @type {string | null} A service's id, or PASTED; null until the user chooses. */
  #source = null;
  #pasted = "";
  /** @type {Json[] | null} */
  #lines = null;
  /** @type {Child[]} */
  #notices = [];
  #asked = "";
  #timer = 0;
  #aborter = new AbortController();

  dispose() {
    clearTimeout(this.#timer);
    this.#aborter.abort();
  }

  /**
   * @param {string} code
   * @param {number} version
   * @param {string[]} users The ids of the services that use the parser.
   */
  view(code, version, users) {
    const likeliest =
      store.rows.find((row) => users.includes(row.serviceId)) ??
      store.rows.find((row) => row.firstSeq);
    const source = this.#source ?? likeliest?.id ?? PASTED;
    this.#ask({ code, version, service: source || null, text: source ? "" : this.#pasted });
    const options = [
      ...store.rows.map((row) => [row.id, `Latest lines of ${row.label}`]),
      [PASTED, "Text that I paste"],
    ];
    const choose = (/** @type {string} */ chosen) => {
      this.#source = chosen;
      redraw();
    };
    const oninput = (/** @type {Event} */ event) => {
      this.#pasted = valueFrom(event);
      redrawNow();
    };
    return card(
      "Preview",
      select(source, options, choose, { "aria-label": "Lines to try it on" }),
      !source &&
        h(
          "div.card-body",
          null,
          h("textarea.mono", {
            "aria-label": "Sample lines",
            rows: 3,
            value: this.#pasted,
            oninput,
          }),
        ),
      this.#notices.length > 0 &&
        h(
          "div.card-body",
          null,
          this.#notices.map((notice) => callout("warn", notice)),
        ),
      this.#lines?.length
        ? h(
            "div.preview",
            { tabindex: 0, role: "region", "aria-label": "Lines before and after" },
            this.#lines.toReversed().map(comparison),
          )
        : h(
            "p.card-body.hint",
            null,
            this.#lines ? "There are no lines to try it on yet." : "Running it…",
          ),
    );
  }

  /** @param {Json} body */
  #ask(body) {
    if (JSON.stringify(body) === this.#asked) return;
    this.#asked = JSON.stringify(body);
    this.dispose();
    this.#aborter = new AbortController();
    const { signal } = this.#aborter;
    this.#timer = setTimeout(async () => {
      try {
        const { lines, notices, fault } = await api("POST", "/parsers/preview", { body, signal });
        [this.#lines, this.#notices, this.fault] = [lines, notices, fault];
      } catch (error) {
        if (!signal.aborted) this.#notices = [errorText(ApiError.from(error))];
      }
      redraw();
    }, TYPING_MS);
  }
}

/** @param {Json} line */
function comparison({ before, after, level, fields, hidden }) {
  const text = (/** @type {string} */ shown) => richText(shown, () => [], 1000);
  const ownFields = areTelling(fields) && !after.startsWith("{") ? JSON.stringify(fields) : "";
  return h(
    `div.compared.level-${level}`,
    null,
    h("span.level", null, hidden ? "hidden" : level),
    h(
      "div",
      null,
      (hidden || before !== after) && h("del", null, text(before)),
      !hidden && h(before === after ? "div" : "ins", null, text(after)),
      !hidden && ownFields && h("div.aside", null, text(ownFields)),
    ),
  );
}
