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
 * @property {(now: Configuration) => string | false} [removed] Says so if it is no longer there.
 * @property {(now: Configuration) => string | false} [unseen] Names a clash that no field shows.
 * @property {(submission: Submission) => Promise<Saved | void>} save
 */

const MOST_MERGES = 3;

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

  /** What was typed into a field that is hidden now stays in the form, but is no change. */
  get changes() {
    const shown = new Set(this.shownFields.map(({ name }) => name));
    const isHidden = (/** @type {string} */ name) =>
      !shown.has(name) && this.#subject.fields.some((field) => field.name === name);
    return Object.fromEntries(this.#edited.filter(([name]) => !isHidden(name)));
  }

  get #edited() {
    return Object.entries(this.values).filter(([name, value]) => value !== this.#original[name]);
  }

  get isDirty() {
    return this.#edited.length > 0;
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
      await this.#saveAndMerge();
    } catch (error) {
      this.#error = ApiError.from(error);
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

  /** Save on top of any other edit of the files that does not clash with this one. */
  async #saveAndMerge() {
    this.#theirs = null;
    for (let merges = 0; ; merges++) {
      try {
        return await this.#save();
      } catch (error) {
        if (ApiError.from(error).code !== "conflict" || !this.#base) throw error;
        const theirs = await configuration.reload();
        if (!theirs || configuration.error) throw configuration.error ?? error;
        const removed = this.#subject.removed?.(theirs);
        const fix = "Nothing was saved. Copy what you need, or undo the removal in the timeline.";
        if (removed) throw new ApiError({ code: "not_found", message: removed, fix });
        const { kept, clashes } = this.#merge(theirs);
        const mustAsk = this.#subject.unseen?.(theirs) || !this.#subject.fields.length;
        if (clashes.length || mustAsk || merges === MOST_MERGES) {
          this.#theirs = theirs;
          throw error;
        }
        this.rebase(theirs, kept);
      }
    }
  }

  /**
   * Lay the user's edits over another version, and list the fields that both changed.
   * @param {Configuration} theirs
   */
  #merge(theirs) {
    const now = this.#subject.read(theirs);
    /** @type {Json} */
    const kept = {};
    const clashes = [];
    for (const [name, mine] of this.#edited) {
      const field = this.shownFields.find((each) => each.name === name);
      const before = this.#original[name];
      kept[name] = mine;
      if (!field || now[name] === before || now[name] === mine) continue;
      const merged = field.separator && mergeItems(field.separator, before, mine, now[name]);
      if (merged) kept[name] = merged.text;
      if (!merged || merged.clash) clashes.push({ label: field.label, value: now[name] });
    }
    return { kept, clashes };
  }

  async #save() {
    const [values, changes] = [{ ...this.values }, this.changes];
    // As on the command line, the newline that ends a pasted secret is no part of it.
    for (const { name, type } of this.shownFields)
      if (type === "concealed" && name in changes)
        values[name] = changes[name] = changes[name].replace(/\r?\n$/, "");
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
    const differences = this.#merge(theirs).clashes.map(({ label, value }) =>
      h(
        "li",
        null,
        `${label} is now `,
        h("code", null, `${value ?? ""}`.slice(0, 400) || "empty"),
        ", and you changed it too",
      ),
    );
    const unseen = this.#subject.unseen?.(theirs);
    const keepMine = () => {
      this.rebase(theirs, this.#merge(theirs).kept);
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
        unseen ? h("p", null, unseen) : differences.length > 0 && h("ul", null, differences),
      ],
      button("Discard my changes", takeTheirs),
      button("Save mine on top", keepMine, { class: "primary" }),
    );
  }
}

/**
 * Merge two edits of a list. An item is known by what precedes its "=", and in a clash mine wins.
 * @param {string} separator
 * @param {string[]} texts The list before, mine and theirs.
 */
function mergeItems(separator, ...texts) {
  const [before = new Map(), mine = new Map(), merged = new Map()] = texts.map((text) => {
    const items = text.split(separator).filter((item) => item.trim());
    return new Map(items.map((item) => [item.split("=")[0]?.trim(), item.trimStart()]));
  });
  let clash = false;
  for (const key of new Set([...before.keys(), ...mine.keys()])) {
    if (mine.get(key) === before.get(key)) continue;
    clash ||= ![before.get(key), mine.get(key)].includes(merged.get(key));
    if (mine.has(key)) merged.set(key, mine.get(key));
    else merged.delete(key);
  }
  return { text: [...merged.values()].join(separator === "," ? ", " : separator), clash };
}

/** @param {Saved} saved */
export function announce({ message, warnings }) {
  toast(message);
  for (const warning of warnings) toast(warning, "warn");
}
