// A conversation before its first message.

import { ApiError, api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { currentRoute } from "../lib/route.js";
import { button, callout, emptyState, errorText } from "../lib/widgets.js";
import { stageOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { askAboutService, openingPlace } from "./actions.js";
import { Composer } from "./composer.js";
import { contextView } from "./messages.js";
import { installAdvice, lacksTool, RunOptions } from "./run-options.js";
import { sendButton } from "./talk.js";

const QUESTIONS = ["Is anything wrong right now?", "Summarise the latest errors"];

export class Opening {
  #composer;
  #about;
  /** @type {Child} */
  #context = null;
  #runOptions = new RunOptions();
  #begun;

  /** @param {(id: string, runOptions: RunOptions) => void} begun */
  constructor(begun) {
    const { params } = currentRoute();
    const [service, seq] = [params.get("about"), params.get("seq")];
    this.place = openingPlace(service, seq);
    this.#composer = new Composer(this.place);
    this.#about = service ? { service, seq: seq ? Number(seq) : null } : null;
    this.#begun = begun;
    if (this.#about) this.#preview();
  }

  async #preview() {
    this.#context = await api("POST", "/ai/context", { body: this.#about }).then(
      ({ title, text }) => [
        h("h3", null, title),
        h("div.said.said-context", null, contextView(text)),
      ],
      (error) => callout("bad", errorText(ApiError.from(error))),
    );
    redraw();
  }

  view() {
    if (lacksTool()) return h("div.welcome", null, installAdvice());
    const send = () => this.#send();
    const failing = store.rows.filter((row) => stageOf(row).tone === "bad").slice(0, 2);
    const welcome = emptyState(
      "chat",
      "Ask about your stack",
      "The AI can read the status, logs and events of every service, with secrets masked.",
      failing.map((row) =>
        button(`Why is ${row.label} failing?`, () => askAboutService(row), { icon: "warning" }),
      ),
      !this.#composer.text &&
        QUESTIONS.map((text) => button(text, () => this.#composer.type(text))),
    );
    return [
      this.#about
        ? h(
            "div.transcript",
            null,
            h("div.transcript-scroller", null, h("div.messages", null, this.#context)),
          )
        : h("div.welcome", null, welcome),
      h(
        "div.talk-foot",
        null,
        this.#composer.view(
          { label: "Message", placeholder: "Ask anything…", enter: send, files: true },
          this.#runOptions.choosers(null),
          sendButton("Send", send, this.#composer),
        ),
        h("div.under-composer", null, this.#runOptions.permission()),
      ),
    ];
  }

  async #send() {
    if (this.#composer.isEmpty) return;
    const started = await this.#composer.send((text, attachments) =>
      api("POST", "/conversations", {
        body: {
          about: this.#about,
          message: { ...this.#runOptions.body(null), text, attachments },
        },
      }),
    );
    if (started) this.#begun(started.conversation.id, this.#runOptions);
  }
}
