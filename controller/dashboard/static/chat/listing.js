// The list of conversations, asked for again whenever the event log says that one changed.

import { ApiError, api } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { onUpdate, store } from "../stack/store.js";

export class Listing {
  /** @type {Conversation[] | null} */
  rows = null;
  /** @type {ApiError | null} */
  error = null;
  #query = "";
  #answered = ""; // the query that the rows are for
  #busy = false;
  #outdated = false;

  constructor() {
    let wasLive = false;
    this.close = onUpdate((events) => {
      const isLive = store.connection === "live";
      if (isLive && (!wasLive || events.some(({ payload }) => payload.conversationId))) {
        this.reload();
      }
      wasLive = isLive;
    });
    this.reload();
  }

  get isBehind() {
    return this.#answered !== this.#query;
  }

  /** @param {Record<string, string>} filter */
  narrow(filter) {
    const query = `?${new URLSearchParams(filter)}`;
    if (query === this.#query) return;
    this.#query = query;
    this.reload();
  }

  /** A search decrypts every message, so only one is under way at a time. */
  async reload() {
    this.#outdated = true;
    if (this.#busy) return;
    this.#busy = true;
    await Promise.resolve(); // a filter that is set right away is part of the first request
    while (this.#outdated) {
      const query = this.#query;
      this.#outdated = false;
      try {
        [this.rows, this.error] = [await api("GET", `/conversations${query}`), null];
      } catch (error) {
        this.error = ApiError.from(error);
      }
      this.#answered = query;
    }
    this.#busy = false;
    redraw();
  }
}
