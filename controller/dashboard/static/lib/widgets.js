// Small pieces that every page uses.

import { h, valueFrom } from "./dom.js";
import { icon } from "./icons.js";

/** @typedef {import("./icons.js").IconName} IconName */

/**
 * @param {string} label
 * @param {() => unknown} act
 * @param {Json & { icon?: IconName }} [props]
 */
export function button(label, act, { icon: name, ...props } = {}) {
  return h("button.button", { type: "button", onclick: act, ...props }, name && icon(name), label);
}

/**
 * @param {IconName} name
 * @param {string} label Read aloud, and shown on hover.
 * @param {(event: MouseEvent) => unknown} act
 * @param {Json} [props]
 */
export function iconButton(name, label, act, props = {}) {
  const described = { type: "button", "aria-label": label, title: label, onclick: act };
  return h("button.icon-button", { ...described, ...props }, icon(name));
}

/**
 * @param {string} value
 * @param {string[][]} options Each a value and its label.
 * @param {(value: string) => unknown} choose
 * @param {Json} [props]
 */
export function select(value, options, choose, props = {}) {
  return h(
    "select",
    { value, onchange: (/** @type {Event} */ event) => choose(valueFrom(event)), ...props },
    options.map(([each, label]) => h("option", { key: each, value: each }, label ?? each)),
  );
}

/**
 * @param {IconName} name
 * @param {string} title
 * @param {Child} advice
 * @param {Child[]} actions
 */
export function emptyState(name, title, advice, ...actions) {
  return h(
    "div.empty",
    null,
    icon(name),
    h("p.empty-title", null, title),
    h("p", null, advice),
    actions.length > 0 && h("div.actions", null, actions),
  );
}

/**
 * @param {"bad" | "warn" | "info"} tone
 * @param {Child} text
 * @param {Child[]} actions
 */
export function callout(tone, text, ...actions) {
  return h(
    `div.callout.tone-${tone}`,
    { role: tone === "bad" ? "alert" : "status" },
    icon(tone === "info" ? "info" : "warning"),
    h("div.callout-text", null, text),
    actions.length > 0 && h("div.actions", null, actions),
  );
}

/** @param {{ message: string, fix: string | null }} error */
export function errorText({ message, fix }) {
  return [message, fix && h("span.fix", null, ` ${fix}`)];
}

/**
 * @param {Child} title
 * @param {Child} actions
 * @param {Child[]} body
 */
export function card(title, actions, ...body) {
  return h(
    "section.card",
    null,
    h("div.card-head", null, h("h2", null, title), h("div.actions", null, actions)),
    body,
  );
}

/**
 * @param {string} title
 * @param {Child} summary
 * @param {Child[]} actions
 */
export function pageHead(title, summary, ...actions) {
  return h(
    "div.page-head",
    null,
    h("div", null, h("h1", null, title), h("p.summary", null, summary)),
    h("div.actions", null, actions),
  );
}

/**
 * @param {string} label
 * @param {Child[]} titles
 * @param {Child} rows
 */
export function table(label, titles, rows) {
  const head = titles.map((title) =>
    h("th", { scope: "col" }, title || h("span.unseen", null, "Actions")),
  );
  return h(
    "table.table",
    { "aria-label": label },
    h("thead", null, h("tr", null, head)),
    h("tbody", null, rows),
  );
}

/** @param {string} text */
export function code(text) {
  return h("code", null, text);
}

/** @param {Record<string, Child>} facts By their names. An empty one is left out. */
export function factList(facts) {
  const pairs = Object.entries(facts).filter(([, fact]) => fact);
  return h(
    "dl.facts",
    null,
    pairs.map(([name, fact]) => [h("dt", null, name), h("dd", null, fact)]),
  );
}

/** @param {string[][]} keys Each row has its keys, parted by spaces, and what they do. */
export function keyList(keys) {
  const caps = (/** @type {string} */ key) => key.split(" ").map((each) => h("kbd", null, each));
  const rows = keys.map(([key = "", does]) => [h("dt", null, caps(key)), h("dd", null, does)]);
  return h("dl", null, rows);
}
