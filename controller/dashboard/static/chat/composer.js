// A box whose text stays until the controller has taken it.

import { ApiError } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { redraw, redrawNow } from "../lib/redraw.js";
import { callout, errorText } from "../lib/widgets.js";
import { draftAt, keepDraft } from "./drafts.js";

export class Composer {
  busy = false;
  /** @type {ApiError | null} */
  #error = null;
  /** @type {HTMLElement | null} */
  #box = null;
  #place;

  /** @param {string} place Where its draft is kept. */
  constructor(place) {
    this.#place = place;
  }

  get text() {
    return draftAt(this.#place);
  }

  /** @param {string} text */
  type(text) {
    keepDraft(this.#place, text);
    this.#error = null;
    redrawNow();
    this.focus();
  }

  focus() {
    this.#box?.focus();
  }

  /**
   * @template T
   * @param {(text: string) => Promise<T>} deliver
   * @returns {Promise<T | undefined>}
   */
  async send(deliver) {
    if (this.busy) return;
    const sent = this.text;
    [this.busy, this.#error] = [true, null];
    redraw();
    try {
      const answer = await deliver(sent);
      // What was typed meanwhile is the beginning of the next one.
      if (this.text.startsWith(sent)) keepDraft(this.#place, this.text.slice(sent.length));
      return answer;
    } catch (error) {
      this.#error = ApiError.from(error);
    } finally {
      this.busy = false;
      redraw();
    }
  }

  /**
   * @param {{ label: string, placeholder: string, enter: () => unknown }} box
   * @param {Child[]} tools
   */
  view({ label, placeholder, enter }, ...tools) {
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      enter();
    };
    const ref = (/** @type {HTMLElement} */ element) => {
      this.#box = element;
      // On a phone, the keyboard would cover what there is to read.
      if (matchMedia("(pointer: fine)").matches) queueMicrotask(() => this.#offerFocus());
    };
    return [
      this.#error && callout("bad", errorText(this.#error)),
      h(
        "div.composer",
        { key: this.#place },
        h("textarea", {
          "aria-label": label,
          placeholder,
          rows: 2,
          value: this.text,
          oninput: (/** @type {Event} */ event) => this.type(valueFrom(event)),
          onkeydown,
          ref,
        }),
        h("div.composer-tools", null, tools),
      ),
    ];
  }

  /** Only for a draft: otherwise it would swallow the keys that go to other pages. */
  #offerFocus() {
    if (this.text && document.activeElement === document.body) this.#box?.focus();
  }
}
