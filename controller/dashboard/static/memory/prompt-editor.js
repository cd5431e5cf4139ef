// An editor for one of the prompt files, which never overwrites what changed there meanwhile.

import { ApiError, api, path } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { toast } from "../lib/overlays.js";
import { redraw, redrawNow } from "../lib/redraw.js";
import { button, callout, card, code, errorText } from "../lib/widgets.js";

/**
 * @typedef {object} Prompt
 * @property {string} file
 * @property {string} text
 * @property {string} default
 * @property {string} revision
 * @property {string | null} problem
 */

export class PromptEditor {
  /** @type {Prompt | null} What the typing started from. */
  #base = null;
  /** @type {Prompt | null} The file as it is, once it was found changed under the typing. */
  #theirs = null;
  /** @type {ApiError | null} */
  #error = null;
  #text = "";
  #busy = false;
  #route;
  #title;
  #purpose;

  /**
   * @param {string} name
   * @param {string} title
   * @param {string} purpose
   */
  constructor(name, title, purpose) {
    this.#route = path`/memory/prompts/${name}`;
    this.#title = title;
    this.#purpose = purpose;
    this.reload();
  }

  get isDirty() {
    return this.#text !== (this.#base?.text ?? "");
  }

  async reload() {
    const before = this.#base;
    try {
      const latest = await api("GET", this.#route);
      if (this.#busy || this.#base !== before) return; // a save has overtaken this answer
      if (!this.isDirty) this.#take(latest);
      else if (latest.revision !== before?.revision) this.#theirs = latest;
    } catch (error) {
      this.#error = ApiError.from(error);
    }
    redraw();
  }

  view() {
    const base = this.#base;
    const error = this.#error && callout("bad", errorText(this.#error));
    if (!base) return card(this.#title, null, error && h("div.card-body", null, error));
    const state = this.isDirty ? "Unsaved" : base.text === base.default ? "Default" : "Edited";
    const onkeydown = (/** @type {KeyboardEvent} */ event) => {
      if (!((event.ctrlKey || event.metaKey) && ["s", "Enter"].includes(event.key))) return;
      event.preventDefault();
      this.#save(base);
    };
    return card(
      [this.#title, h("span.tag", { class: this.isDirty ? "tone-warn" : null }, state)],
      [
        this.isDirty && button("Discard", () => this.#take(this.#theirs ?? base)),
        this.#text !== base.default && button("Use the default", () => this.#type(base.default)),
        button("Save", () => this.#save(base), {
          class: this.isDirty ? "primary" : null,
          disabled: !this.isDirty,
          "aria-busy": this.#busy,
        }),
      ],
      h(
        "div.card-body.prompt-file",
        null,
        base.problem && callout("bad", base.problem),
        error,
        this.#theirs && this.#conflict(this.#theirs),
        h("textarea", {
          "aria-label": `${this.#title} prompt`,
          rows: 12,
          spellcheck: "false",
          value: this.#text,
          oninput: (/** @type {Event} */ event) => this.#type(valueFrom(event)),
          onkeydown,
        }),
        h("p.hint", null, this.#purpose, " It is kept in ", code(`.runeya/${base.file}`), "."),
      ),
    );
  }

  /** @param {Prompt} theirs */
  #conflict(theirs) {
    return h(
      "div.prompt-conflict",
      null,
      callout(
        "warn",
        `${theirs.file} has changed since you opened it. Your text is not saved.`,
        button("Use the file's", () => this.#take(theirs)),
        button("Overwrite with mine", () => this.#save(theirs)),
      ),
      h(
        "pre.output",
        { tabindex: 0, role: "region", "aria-label": `${theirs.file} now` },
        theirs.text,
      ),
    );
  }

  /** @param {string} text */
  #type(text) {
    [this.#text, this.#error] = [text, null];
    redrawNow();
  }

  /** @param {Prompt} prompt */
  #take(prompt) {
    [this.#base, this.#theirs] = [prompt, null];
    this.#type(prompt.text);
  }

  /** @param {Prompt} over The version that the user has seen. */
  async #save({ revision }) {
    if (this.#busy) return;
    const text = this.#text;
    [this.#busy, this.#error] = [true, null];
    redraw();
    try {
      const saved = await api("PUT", this.#route, { body: { text, revision } });
      const typedSince = this.#text;
      this.#take(saved);
      if (typedSince !== text) this.#type(typedSince);
      toast(`Saved ${saved.file}.`);
    } catch (failure) {
      const error = ApiError.from(failure);
      const conflicts = error.code === "conflict";
      const theirs = conflicts ? await api("GET", this.#route).catch(() => null) : null;
      if (theirs && theirs.revision !== revision) this.#theirs = theirs;
      else this.#error = error;
    }
    this.#busy = false;
    redraw();
  }
}
