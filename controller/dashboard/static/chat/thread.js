// One conversation, kept current over a WebSocket that resumes where it broke off.

import { path, subscribe } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";
import { onUpdate, store } from "../stack/store.js";

const RETRY_MS = 500;

export class Thread {
  /** @type {Conversation | null} */
  row = null;
  /** @type {ChatMessage[]} A message that changes is replaced, so its view can be remembered. */
  messages = [];
  /** @type {import("../lib/api.js").ApiError | null} */
  error = null;
  /** @type {string | null} */
  #cursor = null;
  /** @type {ReturnType<typeof subscribe> | null} */
  #socket = null;
  #timer = 0;
  #stopListening;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#connect();
    // The store notices a line that has gone silent, and one that is back.
    this.#stopListening = onUpdate(() => {
      if (store.connection !== "live") this.#hangUp();
      else if (!this.#socket && this.error?.code !== "not_found") this.#connect();
    });
  }

  /** The question that it waits on. */
  get question() {
    if (this.row?.status !== "waiting") return undefined;
    return this.messages.findLast(({ type }) => type === "question");
  }

  close() {
    this.#stopListening();
    this.#hangUp();
  }

  #hangUp() {
    clearTimeout(this.#timer);
    this.#socket?.close();
    this.#socket = null;
  }

  #connect() {
    this.#hangUp();
    this.#socket = subscribe(
      path`/conversations/${this.row?.id ?? this.id}/live`,
      { after: this.#cursor },
      (update) => this.#apply(update),
      (error) => {
        this.#hangUp();
        this.error = error;
        if (!error) this.#timer = setTimeout(() => this.#connect(), RETRY_MS);
        redraw();
      },
    );
  }

  /** @param {ConversationUpdate} update */
  #apply({ conversation, keep, messages, deltas, cursor }) {
    const all = this.messages;
    all.length = Math.min(all.length, keep ?? all.length);
    const places = new Map(all.map(({ uuid }, index) => [uuid, index]));
    for (const message of messages) {
      const index = places.get(message.uuid) ?? all.length;
      all[index] = message;
      places.set(message.uuid, index);
    }
    for (const { uuid, text } of deltas) {
      const index = places.get(uuid);
      if (index !== undefined) all[index] = { ...all[index], text: all[index].text + text };
    }
    [this.row, this.#cursor, this.error] = [conversation ?? this.row, cursor, null];
    redraw();
  }
}
