// One message of a conversation.

import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { copy } from "../lib/overlays.js";
import { callout, errorText, iconButton } from "../lib/widgets.js";
import { sentFiles } from "./attachments.js";
import { markdown } from "./markdown.js";
import { reply } from "./protocol.js";
import { toolName } from "./run-options.js";
import { briefly } from "./status.js";

/** @type {WeakMap<ChatMessage, VNode>} Drawing passes over a node that it has seen. */
const drawn = new WeakMap();

/**
 * @param {ChatMessage} message
 * @param {string} conversation
 */
export function messageView(message, conversation) {
  const view =
    drawn.get(message) ??
    h(
      `div.said.said-${message.type}`,
      { key: message.uuid },
      body(message),
      sentFiles(conversation, message),
    );
  drawn.set(message, view);
  return view;
}

/**
 * Who speaks, unless they spoke last too.
 * @param {ChatMessage} message
 * @param {ChatMessage | undefined} before
 */
export function byline(message, before) {
  const voice = voiceOf(message);
  if (!voice || (before && voiceOf(before) === voice)) return null;
  const { speaker, provider, model, timestamp, type } = message;
  const detail = [speaker && provider && toolName(provider), model].filter(Boolean).join(" · ");
  return h(
    "div.byline",
    { key: `by ${message.uuid}` },
    icon(type === "question" ? "chat" : "sparkle"),
    h("strong", null, speaker?.label ?? toolName(provider)),
    h("span", null, detail),
    h("time", { title: moment(timestamp) }, timestamp > 0 && briefly(timestamp)),
  );
}

/** @param {ChatMessage} message */
function voiceOf({ type, speaker, provider }) {
  return ["assistant", "tool", "question"].includes(type)
    ? (speaker?.id ?? provider ?? "AI")
    : null;
}

/**
 * @param {ChatMessage} message
 * @returns {Child}
 */
function body(message) {
  const { type, text, failed, partial } = message;
  if (type === "user") return [h("span.unseen", null, "You: "), h("p", null, text || "Go on.")];
  if (type === "tool") return action(message);
  if (type === "notice") return [icon("info"), h("p", null, text)];
  if (type === "context") return contextView(text);
  if (type === "summary") {
    return fold("memory", "Older messages were summarised", "", markdown(text));
  }
  if (type === "error") {
    const [cause = "", ...fix] = text.split("\n");
    return callout("bad", errorText({ message: cause, fix: fix.join("\n") }));
  }
  const copyAll = iconButton("copy", "Copy the answer", () => copy(text, "the answer"));
  return [
    message.speaker && type === "assistant" ? reply(text) : markdown(text),
    failed && h("span.tag.tone-warn", null, "cut off"),
    type === "assistant" && !partial && copyAll,
  ];
}

/** @param {string} text */
export function contextView(text) {
  return fold("logs", "What the AI is told", "", output(text));
}

/** @param {ChatMessage} message */
function action({ action, text, partial, failed }) {
  const { name = "", input = "" } = action ?? {};
  const given = input === "{}" ? "" : input;
  return fold(
    partial ? "busy" : failed ? "failed" : "done",
    [name, failed && h("span.tag.tone-bad", null, "failed")],
    given.slice(0, 200),
    given && output(given),
    output(text || (partial ? "At work…" : "No output.")),
  );
}

/** @param {string} text */
function output(text) {
  return h("pre", { tabindex: 0 }, text);
}

/**
 * @param {import("../lib/icons.js").IconName} name
 * @param {Child} title
 * @param {string} gist
 * @param {Child[]} content
 */
function fold(name, title, gist, ...content) {
  const parts = [h("span.aside-title", null, title), h("span.gist", null, gist)];
  return h(
    "details.folded",
    null,
    h("summary", null, icon(name), parts, icon("chevron")),
    h("div.folded-body", null, content),
  );
}
