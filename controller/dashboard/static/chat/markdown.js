// The Markdown that models write, as elements. HTML in it stays text, and nothing is loaded.

import { h } from "../lib/dom.js";
import { copy } from "../lib/overlays.js";
import { iconButton } from "../lib/widgets.js";
import { inline } from "./inline.js";

const DEEPEST = 6;
const MOST_COLUMNS = 30;
const FENCE = /^( *)(`{3,}(?!.*`)|~{3,})(.*)/;
const HEADING = /^ {0,3}#{1,6} (.*)/;
const RULE = /^ {0,3}([-*_])(?: ?\1){2,} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;

/** @typedef {(lines: string[], at: number, depth: number) => [Child, number] | null} Reader */

/** @param {string} text */
export function markdown(text) {
  return h("div.prose", null, blocks(text.split(/\r?\n/), 0));
}

/**
 * @param {string[]} lines
 * @param {number} depth
 * @returns {Child[]}
 */
function blocks(lines, depth) {
  if (depth > DEEPEST) return [h("p", null, lines.join("\n"))];
  /** @type {Child[]} */
  const found = [];
  /** @type {string[]} */
  let paragraph = [];
  const endParagraph = () => {
    if (paragraph.length) found.push(h("p", null, inline(paragraph.join("\n"))));
    paragraph = [];
  };
  for (let at = 0; at < lines.length; ) {
    let block = null;
    for (const read of [fenced, single, quote, list, table]) block ??= read(lines, at, depth);
    const line = lines[at].trim();
    if (block || !line) endParagraph();
    else paragraph.push(line);
    if (block) found.push(block[0]);
    at = block?.[1] ?? at + 1;
  }
  endParagraph();
  return found;
}

/**
 * The index of the first line from `at` on that does not belong.
 * @param {string[]} lines
 * @param {number} at
 * @param {(line: string) => boolean} belongs
 */
function endOf(lines, at, belongs) {
  let end = at;
  while (end < lines.length && belongs(lines[end])) end++;
  return end;
}

const indentOf = (/** @type {string} */ line) => line.length - line.trimStart().length;
const outdent = (/** @type {string} */ line, /** @type {number} */ by) =>
  line.slice(Math.min(by, indentOf(line)));

/** @type {Reader} One that is still being written runs to the end. */
function fenced(lines, at) {
  const [, indent = "", fence, language] = FENCE.exec(lines[at]) ?? [];
  if (!fence) return null;
  const closes = (/** @type {string} */ line) =>
    line.startsWith(fence) && !line.replaceAll(fence[0], "");
  const end = endOf(lines, at + 1, (line) => !closes(line.trim()));
  const text = lines
    .slice(at + 1, end)
    .map((line) => outdent(line, indent.length))
    .join("\n");
  const head = h(
    "div.code-head",
    null,
    h("span", null, language),
    iconButton("copy", "Copy the code", () => copy(text, "the code")),
  );
  return [h("div.code-block", null, head, h("pre", { tabindex: 0 }, text)), end + 1];
}

/** @type {Reader} */
function single(lines, at) {
  const [, title] = HEADING.exec(lines[at]) ?? [];
  if (title) return [h("h3", null, inline(title)), at + 1];
  return lines[at].length < 200 && RULE.test(lines[at]) ? [h("hr"), at + 1] : null;
}

/** @type {Reader} */
function quote(lines, at, depth) {
  const end = endOf(lines, at, (line) => QUOTE.test(line));
  if (end === at) return null;
  const inner = lines.slice(at, end).map((line) => line.replace(QUOTE, ""));
  return [h("blockquote", null, blocks(inner, depth + 1)), end];
}

/** @type {Reader} */
function list(lines, at, depth) {
  const first = ITEM.exec(lines[at]);
  if (!first) return null;
  const [, indent, start] = first;
  const items = [];
  let end = at;
  /** @type {RegExpExecArray | null} */
  let item = first;
  while (item && !item[2] === !start) {
    const [from, width] = [end, item[0].length];
    end = endOf(lines, from + 1, (line) => !line.trim() || indentOf(line) > indent.length + 1);
    const rest = lines.slice(from + 1, end).map((line) => outdent(line, width));
    items.push(h("li", null, blocks([lines[from].slice(width), ...rest], depth + 1)));
    item = ITEM.exec(lines[end] ?? "");
  }
  return [h(start ? "ol" : "ul", { start }, items), end];
}

/** @param {string} line */
function cellsOf(line) {
  const cells = line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/);
  return cells.map((cell) => cell.trim().replaceAll("\\|", "|"));
}

/** @type {Reader} */
function table(lines, at) {
  if (!lines[at].includes("|") || !lines[at + 1]?.includes("|")) return null;
  const rules = cellsOf(lines[at + 1]);
  if (rules.length > MOST_COLUMNS || !rules.every((rule) => /^:?-+:?$/.test(rule))) return null;
  const looks = rules.map((rule) => rule.endsWith(":") && (rule[0] === ":" ? "centred" : "right"));
  const row = (/** @type {string} */ line, /** @type {string} */ tag) =>
    h(
      "tr",
      null,
      cellsOf(line).map((cell, index) => h(tag, { class: looks[index] }, inline(cell))),
    );
  const end = endOf(lines, at + 2, (line) => line.includes("|"));
  const body = lines.slice(at + 2, end).map((line) => row(line, "td"));
  const whole = h("table", null, h("thead", null, row(lines[at], "th")), h("tbody", null, body));
  return [h("div.wide", { tabindex: 0 }, whole), end];
}
