// Markdown within a line. Every span has a longest length, so no text takes quadratic time.

import { h } from "../lib/dom.js";
import { webAddress } from "../lib/format.js";

const DEEPEST = 4;
const SPAN = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>.{1,600}?)(?<!`)\k<ticks>(?!`)/,
    /!?\[(?<label>[^[\]\n]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,99}\)){1,999})(?: "[^"]{0,99}")?\)/,
    /\b(?<address>https?:\/\/[^\s<>`]{0,999}[^\s<>`.,;:!?'")\]*])/,
    /\*\*(?=\S)(?<strong>.{0,600}?\S)\*\*(?!\*)/,
    /~~(?=\S)(?<struck>.{0,600}?\S)~~/,
    /(?<![\p{L}\p{N}*_])(?<mark>[*_])(?![\s*_])(?<stressed>.{0,300}?[^\s*_])\k<mark>(?![\p{L}\p{N}*_])/u,
  ]
    .map((part) => part.source)
    .join("|"),
  "gsu",
);

/**
 * @param {string} text
 * @returns {Child[]}
 */
export function inline(text, depth = 0) {
  if (depth > DEEPEST) return [text];
  /** @type {Child[]} */
  const parts = [];
  let end = 0;
  for (const found of text.matchAll(SPAN)) {
    parts.push(text.slice(end, found.index), span(found.groups ?? {}, depth + 1));
    end = found.index + found[0].length;
  }
  return [...parts, text.slice(end)];
}

/**
 * @param {Record<string, string | undefined>} found
 * @param {number} depth
 */
function span({ escaped, code, label, target, address, strong, struck, stressed }, depth) {
  if (code) return h("code", null, code);
  if (strong) return h("strong", null, inline(strong, depth));
  if (struck) return h("s", null, inline(struck, depth));
  if (stressed) return h("em", null, inline(stressed, depth));
  if (address) return link(address, address);
  // An image is a link too: loading it would send its address, and whatever is in that, unasked.
  if (target) return link(label?.replaceAll(/`|\*\*/g, "") || target, target);
  return escaped;
}

/**
 * @param {string} label
 * @param {string} target
 */
function link(label, target) {
  const href = webAddress(target);
  if (!href) return label === target ? label : [label, " (", h("code", null, target), ")"];
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}
