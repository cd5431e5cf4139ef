// The panel that starts a run, over the list of earlier ones.

import { Composer } from "../chat/composer.js";
import { installAdvice, lacksTool, RunOptions } from "../chat/run-options.js";
import { conversationLink } from "../chat/sidebar.js";
import { ApiError, api, path } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { button } from "../lib/widgets.js";

const LISTED = 30;

/** @template {Design} T */
export class Launcher {
  #runOptions = new RunOptions();
  /** @type {Record<string, string>} */
  #limits = {};
  #composer;
  #running;
  #session;

  /**
   * @param {import("./bench.js").Running<T>} running
   * @param {import("../canvas/session.js").Session<T>} session
   */
  constructor(running, session) {
    this.#running = running;
    this.#session = session;
    this.#composer = new Composer(`${running.page}.${session.id}`);
  }

  focus() {
    this.#composer.focus();
  }

  /** @param {Conversation[]} earlier */
  view(earlier) {
    const { page, more } = this.#running;
    const { params } = currentRoute();
    const links = earlier
      .slice(0, LISTED)
      .map((row) => conversationLink(row, href(page, { run: row.id }, params)));
    return h(
      "div.launcher",
      null,
      lacksTool() ? installAdvice() : this.#form(),
      more?.(this.#session.value),
      h(
        "section.earlier-runs",
        null,
        h("h3", null, "Earlier runs"),
        links.length ? h("div.chat-rows", null, links) : h("p.hint", null, "None yet."),
        earlier.length > LISTED && h("a.quiet-link", { href: href("chat") }, "All conversations"),
      ),
    );
  }

  #form() {
    const { input, limits, note } = this.#running;
    const ready = !input.required || this.#composer.text.trim();
    const start = () => ready && this.#start();
    const boxes = limits.map(({ name, label, usual }) =>
      h(
        "label.limit",
        { key: name },
        label,
        h("input", {
          inputmode: "numeric",
          placeholder: usual,
          value: this.#limits[name] ?? "",
          oninput: (/** @type {Event} */ event) => {
            this.#limits[name] = valueFrom(event);
          },
        }),
      ),
    );
    return h(
      "section.launch-form",
      null,
      this.#composer.view({ ...input, enter: start }, this.#runOptions.choosers(null)),
      note && h("p.hint", null, note),
      this.#runOptions.permission(),
      h(
        "div.launch-row",
        null,
        boxes,
        button(this.#session.isDirty ? "Save and start" : "Start", start, {
          class: "primary",
          disabled: !ready,
          "aria-busy": this.#composer.busy,
        }),
      ),
    );
  }

  async #start() {
    const { page, input } = this.#running;
    const started = await this.#composer.send(async (text) => {
      const body = { ...this.#runOptions.body(null), ...this.#typedLimits(), [input.name]: text };
      if (!(await this.#session.save())) {
        throw new ApiError({ code: "unsaved", message: "It was not saved, so it did not start." });
      }
      return api("POST", path`/${page}/${this.#session.id}/runs`, { body });
    });
    const here = currentRoute();
    if (started && here.page === page && here.params.get("run") === "new") {
      changeParams({ run: started.conversation.id }, true);
    }
  }

  #typedLimits() {
    const typed = this.#running.limits.filter(({ name }) => this.#limits[name]?.trim());
    return Object.fromEntries(
      typed.map(({ name, label }) => {
        const value = Number(this.#limits[name]);
        if (Number.isInteger(value)) return [name, value];
        throw new ApiError({ code: "bad_request", message: `“${label}” takes a whole number.` });
      }),
    );
  }
}
