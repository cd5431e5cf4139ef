// What the user has typed into a form, against the version of the files that it was filled from.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast } from "../lib/overlays.js";
import { redraw, redrawNow } from "../lib/redraw.js";
import { button, callout, errorText } from "../lib/widgets.js";
import { configuration } from "../stack/fetched.js";

/**
 * @typedef {object} Submission
 * @property {Json} values
 * @property {Json} changes Only the values that the user has changed.
 * @property {Record<string, string>} unchanged The revisions to send along.
 * @property {Configuration | null} base
 *
 * @typedef {object} Subject
 * @property {import("./controls.js").Field[]} fields
 * @property {string[]} [files] The state files that the values come from.
 * @property {(from: Configuration | null) => Json} read
 * @property {(submission: Submission) => Promise<Saved | void>} save
 */

export class Draft {
  /** @type {Json} */
  values = {};
  busy = false;
  /** @type {ApiError | null} */
  #error = null;
  /** @type {Configuration | null} */
  #base = null;
  /** @type {Json} */
  #original = {};
  /** @type {Configuration | null} The files as they are, once a save has found them changed. */
  #theirs = null;
  #subject;

  /**
   * @param {Subject} subject
   * @param {Configuration | null} base
   */
  constructor(subject, base) {
    this.#subject = subject;
    this.rebase(base);
  }

  get changes() {
    const changed = Object.entries(this.values).filter(
      ([name, value]) => value !== this.#original[name],
    );
    return Object.fromEntries(changed);
  }

  get isDirty() {
    return Object.keys(this.changes).length > 0;
  }

  get shownFields() {
    return this.#subject.fields.filter((field) => field.when?.(this.values) ?? true);
  }

  /**
   * Start from another version of the files.
   * @param {Configuration | null} base
   * @param {Json} [kept]
   */
  rebase(base, kept = {}) {
    [this.#base, this.#theirs, this.#error] = [base, null, null];
    this.#original = this.#subject.read(base);
    this.values = { ...this.#original, ...kept };
  }

  /** While nothing is typed, show the files as they are. */
  keepCurrent() {
    const latest = configuration.value;
    if (latest !== this.#base && !this.isDirty && !this.busy) this.rebase(latest);
  }

  /**
   * @param {string} name
   * @param {unknown} value
   */
  set(name, value) {
    this.values[name] = value;
    if (this.errorAt(name)) this.#error = null;
    redrawNow();
  }

  /** @param {string} name */
  hadLines(name) {
    return `${this.#original[name]}`.includes("\n");
  }

  /** @param {string} name */
  errorAt(name) {
    if (!this.#error || this.#faultyField()?.name !== name) return null;
    // Beside its field, there is no need to say in which file and record the fault lies.
    const message = this.#error.message.replace(/^Nothing was changed[^\n]*?\.json[^\n]*?: /, "");
    return { message, fix: this.#error.fix };
  }

  /** @returns {Promise<boolean>} Whether it was saved. */
  async submit() {
    if (this.busy) return false;
    [this.busy, this.#error] = [true, null];
    redraw();
    try {
      await this.#save();
    } catch (error) {
      this.#error = ApiError.from(error);
      if (this.#error.code === "conflict") this.#theirs = await configuration.reload();
    }
    this.busy = false;
    redrawNow();
    const faulty = this.#error && document.querySelector("[aria-invalid], .form-problem");
    faulty?.closest("details")?.setAttribute("open", "");
    if (faulty instanceof HTMLElement) faulty.focus();
    return !this.#error;
  }

  /**
   * A conflict, or an error that belongs to no field.
   * @param {() => void} submit
   */
  problem(submit) {
    if (!this.#error || this.#faultyField()) return null;
    const said = this.#theirs
      ? this.#conflict(this.#theirs, submit)
      : callout("bad", errorText(this.#error));
    return h("div.form-problem", { tabindex: -1 }, said);
  }

  async #save() {
    const { values, changes } = this;
    const missing = this.shownFields.find(
      ({ required, name }) => required && !`${values[name] ?? ""}`.trim(),
    );
    if (missing) {
      throw new ApiError({
        code: "bad_request",
        message: "This can't be empty.",
        field: missing.name,
      });
    }
    const base = this.#base;
    const files = this.#subject.files ?? [];
    const unchanged = Object.fromEntries(files.map((file) => [file, base?.revisions[file] ?? ""]));
    const saved = await this.#subject.save({ values, changes, unchanged, base });
    if (!saved) return;
    announce(saved);
    this.rebase(await configuration.reload());
  }

  /** The API may name a part of a field, as in "ports[0]", or the whole of several. */
  #faultyField() {
    const at = this.#error?.field;
    if (!at) return undefined;
    const within = (/** @type {string} */ inner, /** @type {string} */ outer) =>
      inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);
    const fields = this.shownFields;
    return (
      fields.find(({ name }) => within(at, name)) ?? fields.find(({ name }) => within(name, at))
    );
  }

  /**
   * @param {Configuration} theirs
   * @param {() => void} submit
   */
  #conflict(theirs, submit) {
    const now = this.#subject.read(theirs);
    const moved = this.#subject.fields.filter(({ name }) => now[name] !== this.#original[name]);
    const differences = moved.map(({ name, label }) =>
      h(
        "li",
        null,
        `${label} is now `,
        h("code", null, `${now[name] ?? ""}`.slice(0, 400) || "empty"),
        name in this.changes && ", and you changed it too",
      ),
    );
    const keepMine = () => {
      this.rebase(theirs, this.changes);
      submit();
    };
    const takeTheirs = () => {
      this.rebase(theirs);
      redraw();
    };
    return callout(
      "warn",
      [
        h("strong", null, this.#error?.message),
        moved.length ? h("ul", null, differences) : h("p", null, "No value in this form differs."),
      ],
      button("Discard my changes", takeTheirs),
      button("Save mine on top", keepMine, { class: "primary" }),
    );
  }
}

/** @param {Saved} saved */
export function announce({ message, warnings }) {
  toast(message);
  for (const warning of warnings) toast(warning, "warn");
}
