// A line of input for a service, under its log.

import { api, path } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { store } from "../stack/store.js";

const REMEMBERED = 100;

export class InputLine {
  #text = "";
  /** @type {string[]} Newest first, and never stored: a line may be a password. */
  #history = [];
  #recalled = -1;
  /** @type {Promise<unknown>} One request at a time, so that lines arrive in order. */
  #sending = Promise.resolve();

  /**
   * @param {Row} row
   * @param {() => void} follow Shows the end of the log, where the answer will come.
   */
  view(row, follow) {
    const running = row.status === "running" && store.connection === "live";
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (!running) return;
      this.#send(row);
      follow();
    };
    return h(
      "form.input-line",
      { onsubmit: submit },
      icon("chevron"),
      h("input", {
        value: this.#text,
        readonly: !running, // not disabled, which would lose the focus at every restart
        placeholder: running ? `Send a line to ${row.label}` : `${row.label} is not running`,
        "aria-label": `Input for ${row.label}`,
        autocomplete: "off",
        autocapitalize: "off",
        spellcheck: "false",
        enterkeyhint: "send",
        oninput: (/** @type {Event} */ event) => {
          this.#text = valueFrom(event);
        },
        onkeydown: (/** @type {KeyboardEvent} */ event) => this.#recall(event),
      }),
      h("button.button", { type: "submit", disabled: !running }, "Send"),
    );
  }

  /** @param {Row} row */
  #send(row) {
    const line = this.#text;
    if (line && line !== this.#history[0]) {
      this.#history = [line, ...this.#history].slice(0, REMEMBERED);
    }
    [this.#text, this.#recalled] = ["", -1];
    redraw();
    this.#sending = this.#sending
      .then(() => api("POST", path`/services/${row.id}/input`, { body: { line } }))
      .catch(toastError);
  }

  /** @param {KeyboardEvent} event */
  #recall(event) {
    const step = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const wanted = this.#recalled + step;
    if (wanted < -1 || wanted >= this.#history.length) return;
    [this.#text, this.#recalled] = [this.#history[wanted] ?? "", wanted];
    redraw();
  }
}
