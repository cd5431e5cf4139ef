// A call of the AI outside any conversation. Hanging up ends the tool, and nothing is saved.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { standingToast, toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { button } from "../lib/widgets.js";

export class AiCall {
  #began = Date.now();
  #abort = new AbortController();

  /**
   * @param {string} route
   * @param {Json} body
   */
  async post(route, body) {
    const ticking = setInterval(redraw, 1000);
    try {
      return await api("POST", route, { body, signal: this.signal });
    } finally {
      clearInterval(ticking);
    }
  }

  get signal() {
    return this.#abort.signal;
  }

  cancel() {
    this.#abort.abort();
  }

  /** @param {string} doing */
  view(doing) {
    return atWork(doing, Date.now() - this.#began);
  }
}

/**
 * @param {string} doing
 * @param {number} ms
 */
export function atWork(doing, ms) {
  // A screen reader is not told each second.
  const elapsed = h("span", { role: "timer", "aria-live": "off" }, duration(Math.max(0, ms)));
  return h("p.at-work", null, icon("busy"), `${doing}…`, elapsed);
}

/**
 * Show the call in a toast with its time and Cancel. Gives undefined unless it succeeds.
 * @param {string} doing
 * @param {string} route
 * @param {Json} [body]
 */
export function callAi(doing, route, body = {}) {
  const call = new AiCall();
  const cancel = () => button("Cancel", () => call.cancel(), { class: "small" });
  const dismiss = standingToast(() => [call.view(doing), cancel()]);
  return call
    .post(route, body)
    .catch((error) => void (call.signal.aborted || toastError(error)))
    .finally(dismiss);
}
