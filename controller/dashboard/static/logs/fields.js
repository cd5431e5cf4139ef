// A line's fields: in brief on its row, and as a tree once it is opened.

import { h } from "../lib/dom.js";
import { changeParams, currentRoute } from "../lib/route.js";
import { iconButton } from "../lib/widgets.js";
import { richText } from "./rich-text.js";

/** @typedef {import("./rich-text.js").Finder} Finder */

const MESSAGES = ["msg", "message", "event"];
// The row already shows these, or they are the same on every line.
const ROUTINE = new Set([
  "level",
  "lvl",
  "severity",
  "log.level",
  "time",
  "ts",
  "timestamp",
  "@timestamp",
  "pid",
  "hostname",
  "v",
]);
const MOST_INLINE = 12;
const MOST_LISTED = 200;

/** @param {Line} line */
export function isJson(line) {
  return Boolean(line.fields) && line.text.startsWith("{");
}

/**
 * Whether there is more to them than the message and the level, which the row shows anyway.
 * @param {Json | null} fields
 */
export function areTelling(fields) {
  return Object.keys(fields ?? {}).some((name) => name !== "msg" && name !== "level");
}

/** @param {unknown} value */
function spelled(value) {
  return typeof value === "string" ? value : JSON.stringify(value);
}

/**
 * @param {Json} fields
 * @param {Finder} find
 */
export function fieldsInBrief(fields, find) {
  const message = MESSAGES.find((name) => typeof fields[name] === "string");
  const others = Object.entries(fields).filter(([name]) => name !== message && !ROUTINE.has(name));
  return [
    message && richText(fields[message], find, 1000),
    others
      .slice(0, MOST_INLINE)
      .map(([name, value]) => [
        " ",
        h(
          "span.pair",
          null,
          h("span.key", null, richText(name, find, 80), "="),
          richText(spelled(value).replaceAll("\n", " "), find, 160),
        ),
      ]),
    others.length > MOST_INLINE && " …",
  ];
}

/**
 * @param {Json} fields
 * @param {Finder} find
 * @param {string | null} [prefix] The path to here; null inside an array, which no filter enters.
 * @param {number} [depth]
 * @returns {VNode}
 */
export function fieldTree(fields, find, prefix = "", depth = 0) {
  const entries = Object.entries(fields);
  const items = entries.slice(0, MOST_LISTED).map(([name, value]) => {
    const path = prefix === null || Array.isArray(fields) ? null : prefix + name;
    const label = h("span.key", null, name);
    if (value && typeof value === "object" && Object.keys(value).length && depth < 8) {
      const size = Object.keys(value).length;
      const summary = h("summary", null, label, Array.isArray(value) ? `[${size}]` : `{${size}}`);
      const inner = fieldTree(value, find, path && `${path}.`, depth + 1);
      return h("li", null, h("details", { open: depth === 0 }, summary, inner));
    }
    const text = spelled(value);
    const filterable = path && text.length < 200 && /^[^=!<>~]+$/.test(path);
    return h(
      "li.leaf",
      null,
      label,
      h(`span.value.value-${typeof value}`, null, richText(text, find)),
      filterable && iconButton("filter", `Only lines with ${path}=${text}`, () => only(path, text)),
    );
  });
  const unlisted = entries.length - MOST_LISTED;
  return h("ul.tree", null, items, unlisted > 0 && h("li", null, `and ${unlisted} more`));
}

/**
 * @param {string} path
 * @param {string} value
 */
function only(path, value) {
  const others = currentRoute().params.getAll("where");
  const condition = `${path}=${value.trim() === value && value ? value : `"${value}"`}`;
  changeParams({ where: [...new Set([...others, condition])], at: null, line: null });
}
