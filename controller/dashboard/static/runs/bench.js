// What runs add to an editor: Run in the toolbar, the overlay, and a side panel.
// The URL's `run` is a conversation's id, or "new" for the panel that starts one.

import { conversationChoices } from "../chat/actions.js";
import { Listing } from "../chat/listing.js";
import { designOf, isUnderWay, statusBadge, titleOf } from "../chat/status.js";
import { Talk } from "../chat/talk.js";
import { h } from "../lib/dom.js";
import { openMenu } from "../lib/overlays.js";
import { changeParams, currentRoute } from "../lib/route.js";
import { button, iconButton } from "../lib/widgets.js";
import { Launcher } from "./launcher.js";

/**
 * @template {Design} T
 * @typedef {object} Running What is particular to runs of one kind of design.
 * @property {"scenarios" | "enterprises"} page
 * @property {{ name: string, label: string, placeholder: string, required: boolean }} input
 * @property {string} [note] Under the input.
 * @property {{ name: string, label: string, usual: number }[]} limits
 * @property {(row: Conversation, design: T) => unknown} overlay
 * @property {(thread: import("../chat/thread.js").Thread, design: T) => Child} facts
 * @property {(design: T) => Child} [more] Under the form that starts a run.
 */

/** @template {Design} T */
export class RunBench {
  #listing = new Listing();
  /** @type {Talk | null} */
  #talk = null;
  /** @type {Launcher<T> | null} */
  #launcher = null;
  #followed = "";
  #running;
  #session;
  #editor;

  /**
   * @param {Running<T>} running
   * @param {import("../canvas/session.js").Session<T>} session
   * @param {import("../canvas/workbench.js").Editor} editor
   */
  constructor(running, session, editor) {
    this.#running = running;
    this.#session = session;
    this.#editor = editor;
    this.#listing.narrow({ archived: "false" });
  }

  close() {
    this.#listing.close();
    this.#talk?.thread.close();
  }

  /** @returns {RunView<unknown>} */
  view() {
    const wanted = currentRoute().params.get("run");
    const runs = (this.#listing.rows ?? []).filter((row) => {
      const design = designOf(row);
      return design?.page === this.#running.page && design.id === this.#session.id;
    });
    if (this.#talk && this.#talk.thread.id !== wanted) {
      this.#talk.thread.close();
      this.#talk = null;
    }
    if (wanted !== "new") this.#launcher = null;
    const elsewhere = runs.find((row) => isUnderWay(row) && row.id !== wanted);
    const actions = [
      elsewhere &&
        h(
          "button.button.under-way",
          { key: "under way", title: titleOf(elsewhere), onclick: () => this.#show(elsewhere.id) },
          statusBadge(elsewhere),
        ),
      button("Run", () => this.#show("new"), { key: "run", class: "primary", icon: "play" }),
    ];
    if (!wanted) return { actions };
    if (wanted === "new") {
      this.#launcher ??= new Launcher(this.#running, this.#session);
      const head = this.#head(null, "New run");
      return { actions, panel: h("div.run-panel", null, head, this.#launcher.view(runs)) };
    }
    this.#talk ??= new Talk(wanted);
    return { actions, ...this.#following(this.#talk) };
  }

  /** @param {Talk} talk */
  #following(talk) {
    const { row } = talk.thread;
    const design = this.#session.value;
    this.#follow(row);
    const facts =
      row &&
      h(
        "div.run-facts",
        null,
        h("span.talk-status", { role: "status" }, statusBadge(row)),
        this.#running.facts(talk.thread, design),
      );
    const head = this.#head(row, row ? titleOf(row) : "Run");
    return {
      overlay: row && this.#running.overlay(row, design),
      panel: h("div.run-panel", null, head, facts, talk.view()),
    };
  }

  /** @param {Conversation | null} row */
  #follow(row) {
    const path = row?.progress?.path ?? [];
    const place = `${row?.id} ${path.length}`;
    if (place === this.#followed) return;
    this.#followed = place;
    // After this drawing, when the canvas has its size.
    if (path.length) queueMicrotask(() => this.#editor.follow(path));
  }

  /**
   * @param {Conversation | null} row
   * @param {string} title
   */
  #head(row, title) {
    return h(
      "div.talk-head",
      null,
      h("h2", { title }, title),
      h(
        "div.actions",
        null,
        row && [
          iconButton("timeline", "Earlier runs", () => this.#show("new")),
          iconButton("more", "More for this run", (event) =>
            openMenu(event, title, conversationChoices(row)),
          ),
        ],
        iconButton("close", "Back to editing", () => this.#show(null)),
      ),
    );
  }

  /** @param {string | null} run */
  #show(run) {
    const resizes = !run !== !currentRoute().params.get("run");
    this.#editor.deselect();
    changeParams({ run });
    if (resizes) this.#editor.surface.fit();
    if (run === "new") this.#launcher?.focus();
    if (!run) this.#editor.refocus();
  }
}
