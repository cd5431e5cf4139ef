// The sentence model that searches by meaning, and the cache.

import { openForm } from "../editing/form.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { button, callout, card } from "../lib/widgets.js";

export class RecallCard {
  /** @type {Json | null} */
  #recall = null;
  #timer = 0;
  #changed;

  /** @param {() => void} changed Called when searches go by another model. */
  constructor(changed) {
    this.#changed = changed;
    this.reload();
  }

  reload() {
    return api("GET", "/recall").then(this.#show, () => {}); // the page tells of a lost connection
  }

  #show = (/** @type {Json} */ recall) => {
    if (this.#recall && this.#recall.status.model !== recall.status.model) this.#changed();
    this.#recall = recall;
    clearTimeout(this.#timer);
    if (recall.download.running) this.#timer = setTimeout(() => this.reload(), 300);
    redraw();
  };

  view() {
    if (!this.#recall) return null;
    const { status, download, cacheBytes } = this.#recall;
    const problem = download.error ?? status.problem;
    const isOn = status.model && !status.problem;
    const settle = (/** @type {Promise<Json>} */ answer) => answer.then(this.#show, toastError);
    const progress = download.total ? { max: download.total, value: download.received } : {};
    return card(
      ["Search by meaning", h("span.tag", { class: isOn && "tone-ok" }, isOn ? "On" : "Off")],
      null,
      h(
        "div.card-body.recall",
        null,
        h(
          "p.hint",
          null,
          isOn
            ? `Facts and conversations are found by meaning and words, with ${status.model}.`
            : "A small model from Hugging Face (24 MB) finds facts and conversations that use other words. It runs on this machine.",
        ),
        problem && callout("bad", problem),
        download.running && h("progress", { "aria-label": "Downloading the model", ...progress }),
        h(
          "div.actions",
          null,
          !(isOn || download.running) &&
            button("Download the model", () => settle(api("POST", "/recall/download"))),
          button("Use a folder", () => this.#chooseFolder()),
          status.model &&
            button("Turn off", () => settle(api("PUT", "/recall/model", { body: {} }))),
          cacheBytes > 0 &&
            button(`Clear the cache (${count(Math.ceil(cacheBytes / 1024))} KiB)`, () =>
              settle(api("DELETE", "/recall/cache")),
            ),
        ),
      ),
    );
  }

  #chooseFolder() {
    const hint = "It holds tokenizer.json, and model.onnx or onnx/model.onnx.";
    return openForm({
      title: "Use a model's folder",
      action: "Use",
      fields: [{ name: "folder", label: "Folder", required: true, hint }],
      read: () => ({}),
      save: ({ values }) => api("PUT", "/recall/model", { body: values }).then(this.#show),
    });
  }
}
