// A thread with the means to go on with it: a message, an answer to its question, or Cancel.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toastError } from "../lib/overlays.js";
import { go, href } from "../lib/route.js";
import { button } from "../lib/widgets.js";
import { cancel } from "./actions.js";
import { Composer } from "./composer.js";
import { draftAt, keepDraft } from "./drafts.js";
import { lacksTool, RunOptions } from "./run-options.js";
import { contextMeter, designOf, isUnderWay } from "./status.js";
import { Thread } from "./thread.js";
import { Transcript } from "./transcript.js";

// The second click of a double click would land on what has replaced the button: Cancel, or a
// choice of the next question.
addEventListener(
  "click",
  (event) => {
    const repeats = event.detail > 1 && event.target instanceof Element;
    if (repeats && event.target.closest(".talk-foot .button")) event.stopPropagation();
  },
  { capture: true },
);

export class Talk {
  #transcript;
  #composer;
  #runOptions;
  #asked = "";

  /** @param {string} id */
  constructor(id, runOptions = new RunOptions()) {
    this.thread = new Thread(id);
    this.#transcript = new Transcript(this.thread);
    this.#composer = new Composer(id);
    this.#runOptions = runOptions;
  }

  view() {
    const foot = this.#foot();
    return [this.#transcript.view(), foot && h("div.talk-foot", null, foot)];
  }

  #foot() {
    const { row, question } = this.thread;
    if (!row || row.problem) return null;
    if (question) return this.#answering(row, question);
    const unfinished = ["failed", "interrupted", "cancelled"].includes(row.status);
    const again =
      unfinished &&
      h(
        "div.run-foot",
        null,
        button("Run again", () => this.#runAgain(row), { icon: "restart" }),
      );
    if (designOf(row))
      return isUnderWay(row) ? h("div.run-foot", null, mode(row), stop(row)) : again;
    if (lacksTool()) return h("p.hint", null, "To go on, install Claude Code or Codex.");
    const send = () =>
      !isUnderWay(row) &&
      !this.#composer.isEmpty &&
      this.#deliver("messages", (text, attachments) => ({
        ...this.#runOptions.body(row),
        text,
        attachments,
      }));
    return [
      again,
      this.#composer.view(
        { label: "Message", placeholder: "Reply…", enter: send, files: true },
        this.#runOptions.choosers(row),
        isUnderWay(row) ? stop(row) : sendButton("Send", send, this.#composer),
      ),
      h("div.under-composer", null, this.#runOptions.permission(), contextMeter(row)),
    ];
  }

  /**
   * @param {Conversation} row
   * @param {ChatMessage} question
   */
  #answering(row, { choices, uuid }) {
    if (this.#asked !== uuid)
      [this.#asked, this.#runOptions.allowChanges] = [uuid, row.allowChanges];
    const { allowChanges } = this.#runOptions;
    const send = (/** @type {string | undefined} */ choice) =>
      this.#deliver("answer", (answer) => ({ answer, choice, allowChanges, question: uuid }));
    const mustChoose = choices.length > 1;
    // Enter needs a text, or pressing it twice would answer the next question too.
    const enter = () => !mustChoose && this.#composer.text.trim() && send(undefined);
    const placeholder = mustChoose ? "Add a note if you like, then choose" : "Your answer…";
    const options = choices.map(({ id, label }) =>
      button(label, () => send(id), { key: id, class: "option", disabled: this.#composer.busy }),
    );
    return [
      this.#composer.view(
        { label: "Your answer", placeholder, enter },
        mustChoose
          ? h("div.options", { role: "group", "aria-label": "Choices" }, options)
          : button(this.#composer.text ? "Answer" : "Go on", () => send(undefined), {
              class: "primary",
            }),
      ),
      h("div.run-foot", null, this.#runOptions.permission(), stop(row)),
    ];
  }

  /**
   * Repeat a chat's last turn, or open the panel that starts a run with the same input.
   * @param {Conversation} row
   */
  #runAgain(row) {
    const design = designOf(row);
    if (!design) {
      const body = this.#runOptions.body(row);
      return api("POST", path`/conversations/${row.id}/retry`, { body }).catch(toastError);
    }
    const input = this.thread.messages.find(({ type, speaker }) => type === "user" && !speaker);
    const place = `${design.page}.${design.id}`;
    keepDraft(place, draftAt(place) || (input?.text ?? ""));
    go(href(design.page, { id: design.id, run: "new" }));
  }

  /**
   * @param {"messages" | "answer"} route
   * @param {(text: string, attachments: Api.Upload[]) => Json} bodyOf
   */
  async #deliver(route, bodyOf) {
    const target = path`/conversations/${this.thread.row?.id ?? ""}/${route}`;
    await this.#composer.send((...given) => api("POST", target, { body: bodyOf(...given) }));
    this.#transcript.toEnd();
  }
}

/**
 * @param {string} label
 * @param {() => unknown} send
 * @param {Composer} composer
 */
export function sendButton(label, send, { isEmpty, busy }) {
  const state = { disabled: isEmpty, "aria-busy": busy };
  return button(label, send, { key: "send", class: "primary", icon: "up", ...state });
}

/** @param {Conversation} row */
function stop(row) {
  return button("Cancel", () => cancel(row), { key: "cancel", icon: "stop" });
}

/** @param {Conversation} row */
function mode({ allowChanges }) {
  return allowChanges
    ? h("span.tag.tone-warn", null, "This run may make changes")
    : h("span.tag", null, "This run is read-only");
}
