// A design while it is being edited: its versions for undo, and the file that it came from.

import { announce } from "../editing/draft.js";
import { ApiError, api } from "../lib/api.js";
import { toast } from "../lib/overlays.js";
import { redraw, redrawNow } from "../lib/redraw.js";

const MOST_STEPS = 200;

/**
 * @template {Design} T
 * @typedef {object} Collection Where designs of one kind are kept.
 * @property {"scenario" | "enterprise"} noun
 * @property {import("../stack/fetched.js").Fetched<Json>} listing
 * @property {(stored: T) => T} prepare Makes a listed one fit to edit.
 */

/** @template {Design} T */
export class Session {
  busy = false;
  /** @type {ApiError | null} */
  error = null;
  /** @type {T[]} */
  #past = [];
  /** @type {T[]} */
  #future = [];
  /** @type {unknown} */
  #lastCause = null;
  #collection;
  /** @type {Json} The listing that the edits started from. */
  #base;
  #saved;
  /** @type {Json | null} A listing from before the last save, while a newer one is on its way. */
  #outdated = null;

  /**
   * @param {Collection<T>} collection
   * @param {Json} listing
   * @param {T} stored
   */
  constructor(collection, listing, stored) {
    this.#collection = collection;
    this.#base = listing;
    this.id = stored.id;
    /** Never changed in place, so an old version costs only what differs. */
    this.value = collection.prepare(stored);
    this.#saved = this.value;
  }

  get isDirty() {
    return !same(this.value, this.#saved);
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** What has happened to this design in the file since the edits began. */
  get fate() {
    const theirs = this.#in(this.#collection.listing.value);
    if (!theirs) return "removed";
    return same(theirs, this.#in(this.#base)) ? "same" : "changed";
  }

  /**
   * @param {T} value
   * @param {unknown} [cause] Changes in a row with one cause, such as a drag, undo as one.
   */
  change(value, cause = null) {
    if (same(value, this.value)) return;
    if (cause === null || cause !== this.#lastCause) {
      this.#past = [...this.#past.slice(1 - MOST_STEPS), this.value];
    }
    [this.value, this.#future, this.#lastCause] = [value, [], cause];
    if (this.error?.code !== "conflict") this.error = null;
    redraw();
  }

  /**
   * Take back a change as if it had never been.
   * @param {unknown} cause
   */
  abandon(cause) {
    if (cause === this.#lastCause) this.#step(this.#past, []);
  }

  undo() {
    this.#step(this.#past, this.#future);
  }

  redo() {
    this.#step(this.#future, this.#past);
  }

  /** While nothing is edited, show the file as it is. */
  keepCurrent() {
    const latest = this.#collection.listing.value;
    if (latest === this.#base || latest === this.#outdated) return;
    if (!this.isDirty && !this.busy) this.takeTheirs();
  }

  takeTheirs() {
    const latest = this.#collection.listing.value ?? this.#base;
    const theirs = this.#in(latest);
    if (theirs && !theirs.problem && this.fate === "changed") {
      [this.#saved, this.#past, this.#future] = [this.#collection.prepare(theirs), [], []];
    } else if (this.isDirty) {
      this.change(this.#saved);
    }
    [this.value, this.#base, this.error, this.#lastCause] = [this.#saved, latest, null, null];
    redraw();
  }

  /**
   * @param {boolean} [onTop] Save over whatever the file holds now.
   * @returns {Promise<boolean>} Whether the file now holds it.
   */
  async save(onTop = false) {
    if (this.busy) return false;
    if (!this.isDirty) return true;
    const { listing, noun } = this.#collection;
    const body = this.value;
    const { revisions } = (onTop && listing.value) || this.#base;
    const unchanged = { "settings.json": revisions["settings.json"] };
    const isNew = onTop && this.fate === "removed";
    [this.busy, this.error, this.#lastCause] = [true, null, null];
    redraw();
    try {
      const route = isNew ? `/${noun}s` : `/${noun}s/${encodeURIComponent(this.id)}`;
      /** @type {Saved} */
      const saved = await api(isNew ? "POST" : "PUT", route, { body, unchanged });
      announce(saved);
      this.#outdated = listing.value;
      const latest = await listing.reload();
      /** @type {T[]} */
      const all = latest?.[`${noun}s`] ?? [];
      if (isNew) this.id = all.find(({ name }) => name === body.name.trim())?.id ?? this.id;
      // With the save's own revisions, so that a change right after it still is a conflict.
      const ours = same(latest?.revisions, saved.revisions);
      this.#base = ours && latest ? latest : { [`${noun}s`]: [body], revisions: saved.revisions };
      this.#saved = body;
    } catch (error) {
      this.error = ApiError.from(error);
      if (this.error.code === "conflict") await listing.reload();
    }
    this.busy = false;
    redrawNow();
    return !this.error;
  }

  /**
   * Whether one of its lists has room for more. If not, the user is told the limit.
   * @param {unknown[]} items
   * @param {number} most
   * @param {string} what
   * @param {number} [more]
   */
  hasRoom(items, most, what, more = 1) {
    const fits = items.length + more <= most;
    if (!fits) toast(`This ${this.#collection.noun} can hold at most ${most} ${what}.`, "warn");
    return fits;
  }

  /**
   * @param {T[]} from
   * @param {T[]} to
   */
  #step(from, to) {
    const value = from.pop();
    if (!value) return;
    to.push(this.value);
    [this.value, this.#lastCause] = [value, null];
    redraw();
  }

  /**
   * @param {Json | null} listing
   * @returns {T | undefined}
   */
  #in(listing) {
    return listing?.[`${this.#collection.noun}s`].find(
      (/** @type {T} */ each) => each.id === this.id,
    );
  }
}

/**
 * Deep equality, which is quick where two versions share most of their parts.
 * @param {any} a
 * @param {any} b
 * @returns {boolean}
 */
function same(a, b) {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => same(a[key], b[key]));
}

/**
 * @template {{ id: string }} P
 * @param {P[]} parts
 * @param {string} id
 * @param {Partial<P>} changes
 */
export function patched(parts, id, changes) {
  return parts.map((part) => (part.id === id ? { ...part, ...changes } : part));
}

/** Random, so that two branches which each add a part can be merged. */
export function newId() {
  return crypto.getRandomValues(new Uint32Array(1))[0].toString(16).padStart(8, "0");
}
