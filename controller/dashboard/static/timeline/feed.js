// The entries that are shown: the newest, kept current, and as many older ones as were asked for.

import { ApiError, api } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";

/**
 * @typedef {object} Entry
 * @property {number} ts
 * @property {{ hash: string, parentHash: string | null, message: string } | null} commit
 * @property {StackEvent | null} event
 * @property {boolean} problem
 */

const PAUSE_MS = 300;
const MOST_KEPT = 2000; // then the page starts over from the newest

/** @param {Entry} entry */
export function keyOf({ commit, event }) {
  return commit?.hash ?? `event-${event?.seq}`;
}

export class Feed {
  /** @type {Entry[] | null} */
  entries = null;
  /** @type {string | null} */
  older = null;
  /** @type {string | null} */
  head = null;
  /** @type {string[]} */
  warnings = [];
  /** @type {ApiError | null} */
  error = null;
  loadingOlder = false;
  #stale = false;
  #refreshing = false;
  #aborter = new AbortController();

  /** @param {{ show: string, text: string }} filter */
  constructor(filter) {
    this.filter = filter;
    this.refresh();
  }

  /** One request at a time, however quickly events come. */
  async refresh() {
    this.#stale = true;
    if (this.#refreshing) return;
    this.#refreshing = true;
    while (this.#stale && !this.#aborter.signal.aborted) {
      this.#stale = false;
      const page = await this.#fetch({});
      if (page) this.#takeNewest(page);
      redraw();
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    this.#refreshing = false;
  }

  async loadOlder() {
    const cursor = this.older;
    if (!cursor || this.loadingOlder) return;
    this.loadingOlder = true;
    redraw();
    const page = await this.#fetch({ cursor });
    if (page && cursor === this.older) {
      this.entries = joined(this.entries ?? [], page.entries);
      this.older = page.older;
      this.warnings = [...new Set([...this.warnings, ...page.warnings])];
    }
    this.loadingOlder = false;
    redraw();
  }

  close() {
    this.#aborter.abort();
  }

  /** @param {Json} page */
  #takeNewest(page) {
    const known = this.entries ?? [];
    const last = page.entries.at(-1);
    const seam = last ? known.findIndex((entry) => keyOf(entry) === keyOf(last)) : -1;
    if (page.older && seam >= 0 && known.length < MOST_KEPT) {
      this.entries = joined(page.entries, known.slice(seam));
    } else {
      [this.entries, this.older] = [page.entries, page.older];
    }
    [this.head, this.warnings] = [page.head, page.warnings];
  }

  /** @param {Record<string, string>} extra */
  async #fetch(extra) {
    const query = new URLSearchParams({ ...this.filter, ...extra });
    try {
      const page = await api("GET", `/timeline?${query}`, { signal: this.#aborter.signal });
      this.error = null;
      return page;
    } catch (failure) {
      this.error = ApiError.from(failure);
      return null;
    }
  }
}

/**
 * @param {Entry[]} newer
 * @param {Entry[]} older
 */
function joined(newer, older) {
  return [...new Map([...newer, ...older].map((entry) => [keyOf(entry), entry])).values()];
}
