// A box whose text stays until the controller has taken it.

import { ApiError } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { redraw, redrawNow } from "../lib/redraw.js";
import { callout, errorText, iconButton } from "../lib/widgets.js";
import { attach, detach, uploadsAt, waitingFiles } from "./attachments.js";
import { draftAt, keepDraft } from "./drafts.js";

export class Composer {
  busy = false;
  /** @type {ApiError | null} */
  #error = null;
  /** @type {HTMLElement | null} */
  #box = null;
  #place;
  /** Settles once the files are checked, to false if one was refused meanwhile. */
  #attaching = Promise.resolve(true);

  /** @param {string} place Where its draft is kept. */
  constructor(place) {
    this.#place = place;
  }

  get text() {
    return draftAt(this.#place);
  }

  get isEmpty() {
    return !this.text.trim() && !uploadsAt(this.#place).length;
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
   * @param {(text: string, attachments: Api.Upload[]) => Promise<T>} deliver
   * @returns {Promise<T | undefined>}
   */
  async send(deliver) {
    if (this.busy) return;
    [this.busy, this.#error] = [true, null];
    redraw();
    const sent = this.text;
    try {
      if (!(await this.#attaching)) return;
      const uploads = uploadsAt(this.#place);
      const answer = await deliver(sent, uploads);
      detach(this.#place, uploads);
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
   * @param {{ label: string, placeholder: string, enter: () => unknown, files?: boolean }} box
   * @param {Child[]} tools
   */
  view({ label, placeholder, enter, files }, ...tools) {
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
    /** @type {(event: Event, from: DataTransfer | null) => void} */
    const take = (event, from) => {
      if (!from?.files.length) return;
      event.preventDefault();
      this.#attach([...from.files]);
    };
    const takesFiles = files && {
      // A copy from an office program has a picture of its text too.
      onpaste: (/** @type {ClipboardEvent} */ event) =>
        event.clipboardData?.types.includes("text/rtf") || take(event, event.clipboardData),
      ondrop: (/** @type {DragEvent} */ event) => take(event, event.dataTransfer),
      ondragover: (/** @type {DragEvent} */ event) =>
        event.dataTransfer?.types.includes("Files") && event.preventDefault(),
    };
    return [
      this.#error && callout("bad", errorText(this.#error)),
      h(
        "div.composer",
        { key: this.#place, ...takesFiles },
        h("textarea", {
          "aria-label": label,
          placeholder,
          rows: 2,
          value: this.text,
          oninput: (/** @type {Event} */ event) => this.type(valueFrom(event)),
          onkeydown,
          ref,
        }),
        waitingFiles(this.#place),
        h(
          "div.composer-tools",
          null,
          files && iconButton("attach", "Attach a file", () => this.#browse()),
          tools,
        ),
      ),
    ];
  }

  #browse() {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.onchange = () => this.#attach([...(input.files ?? [])]);
    input.click();
  }

  /** @param {File[]} files */
  #attach(files) {
    this.#error = null;
    for (const file of files) {
      this.#attaching = this.#attaching.then((ok) =>
        attach(this.#place, file).then(
          () => ok,
          (error) => {
            this.#error = ApiError.from(error);
            redraw();
            return false;
          },
        ),
      );
    }
    const last = this.#attaching;
    last.then(() => {
      if (this.#attaching === last) this.#attaching = Promise.resolve(true);
    });
  }

  /** Only for a draft: otherwise it would swallow the keys that go to other pages. */
  #offerFocus() {
    if (this.text && document.activeElement === document.body) this.#box?.focus();
  }
}
