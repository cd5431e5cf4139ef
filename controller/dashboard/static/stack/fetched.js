import { ApiError, api } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { store } from "./store.js";

/**
 * An answer of the API that depends on the state files, asked for again when one of them changes.
 * @template T
 */
export class Fetched {
  /** @type {T | null} */
  #value = null;
  /** @type {ApiError | null} */
  error = null;
  #path;
  /** @type {string | undefined} */
  #revision;
  #asked = 0;
  #answered = 0;

  /** @param {string} path */
  constructor(path) {
    this.#path = path;
  }

  /** The latest value, which is null until the first has come. */
  get value() {
    if (store.connection === "live" && this.#revision !== store.stack?.revision) this.reload();
    return this.#value;
  }

  async reload() {
    const asked = ++this.#asked;
    this.#revision = store.stack?.revision;
    const [value, error] = await api("GET", this.#path).then(
      (answer) => [answer, null],
      (failure) => [this.#value, ApiError.from(failure)],
    );
    if (asked > this.#answered) [this.#value, this.error, this.#answered] = [value, error, asked];
    redraw();
    return /** @type {T | null} */ (value);
  }
}

/** @type {Fetched<Configuration>} */
export const configuration = new Fetched("/configuration");

/** @type {Fetched<{ preferences: Record<string, boolean>, muted: string[], channels: Json[] }>} */
export const notificationSettings = new Fetched("/notifications/settings");
