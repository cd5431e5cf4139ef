import { ApiError, api } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { callout, errorText } from "../lib/widgets.js";
import { store } from "../stack/store.js";

const PAUSE_MS = 1500;

/**
 * An answer of the API that is asked for again and again, while the page is seen.
 * @template {{ unreachable: Record<string, string> }} T
 */
export class Polled {
  /** @type {T | null} */
  value = null;
  /** @type {ApiError | null} */
  error = null;
  #path = "";
  #timer = 0;
  #asking = new AbortController();

  /** @param {string} path */
  follow(path) {
    if (path === this.#path) return;
    this.stop();
    [this.#path, this.#asking] = [path, new AbortController()];
    this.#ask(this.#asking.signal);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#asking.abort();
    [this.#path, this.value, this.error] = ["", null, null];
  }

  /** Say what went wrong, and whose part may be missing. */
  problems(what = "spans") {
    return [
      this.error && store.connection === "live" && callout("bad", errorText(this.error)),
      Object.entries(this.value?.unreachable ?? {}).map(([agent, why]) =>
        callout("warn", `The latest ${what} from ${agent} may be missing. ${why}`),
      ),
    ];
  }

  /** @param {AbortSignal} signal */
  async #ask(signal) {
    if (!document.hidden || !this.value) {
      const [value, error] = await api("GET", this.#path, { signal }).then(
        (answer) => [answer, null],
        (failure) => [this.value, ApiError.from(failure)],
      );
      if (signal.aborted) return;
      [this.value, this.error] = [value, error];
      redraw();
    }
    this.#timer = setTimeout(() => this.#ask(signal), PAUSE_MS);
  }
}
