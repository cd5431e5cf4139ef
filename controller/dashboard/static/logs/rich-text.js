// A line's text with its colours, its links and what a search found in it.

import { h } from "../lib/dom.js";
import { webAddress } from "../lib/format.js";
import { parseAnsi, styleOf } from "./ansi.js";

const ADDRESS = /https?:\/\/[^\s"'`<>\\]+/gi;
// Control characters, and those that reorder text so that it reads as something else.
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it looks for
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const MOST_SPANS = 300;

/** @typedef {(text: string) => number[][]} Finder Ranges to highlight, each a start and an end. */

/**
 * @param {Search} search
 * @returns {Finder}
 */
export function finderFor({ text, grep, ignoreCase }) {
  const source = grep || text?.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  try {
    // A user's own pattern is run just as far as the controller has already run it safely.
    const pattern = new RegExp(source || "$^", ignoreCase ? "gi" : "g");
    return (shown) => {
      const found = source ? shown.matchAll(pattern).take(grep ? 1 : 50) : [];
      return [...found].map((match) => [match.index, match.index + match[0].length]);
    };
  } catch {
    return () => []; // Python's syntax, which JavaScript lacks
  }
}

/**
 * @param {string} coloured
 * @param {Finder} find
 * @param {number} [longest]
 * @returns {Child}
 */
export function richText(coloured, find, longest = Number.POSITIVE_INFINITY) {
  let spans = parseAnsi(coloured.replace(/^\r/, ""));
  const whole = spans.map((span) => span.text).join("");
  const text = whole.slice(0, longest).replace(UNPRINTABLE, "\ufffd");
  if (spans.length > MOST_SPANS) spans = [{ text, look: {} }];
  const marks = find(whole);

  /** @type {(from: number, to: number) => Child} */
  const styled = (from, to) => {
    let end = 0;
    return spans.map(({ text: own, look }) => {
      const start = end;
      end += own.length;
      const [low, high] = [Math.max(start, from), Math.min(end, to)];
      if (low >= high) return null;
      const pieces = cut(low, high, marks, (a, b, hit) =>
        hit ? h("mark", null, text.slice(a, b)) : text.slice(a, b),
      );
      return Object.keys(look).length ? h("span", { style: styleOf(look) }, pieces) : pieces;
    });
  };
  const linked = cut(0, text.length, addressesIn(text), (from, to, isLink) => {
    const link = { href: text.slice(from, to), target: "_blank", rel: "noreferrer" };
    return isLink ? h("a", link, styled(from, to)) : styled(from, to);
  });
  return [linked, whole.length > longest && "…"];
}

/** @param {string} text */
function addressesIn(text) {
  return [...text.matchAll(ADDRESS)].flatMap((match) => {
    let end = match[0].length;
    const closers = `.,;:!?}${match[0].includes("(") ? "" : ")"}${match[0].includes("[") ? "" : "]"}`;
    while (closers.includes(match[0].charAt(end - 1))) end--;
    return webAddress(match[0].slice(0, end)) ? [[match.index, match.index + end]] : [];
  });
}

/**
 * Cuts `from` to `to` at the edges of `ranges`, which are in order.
 * @param {number} from
 * @param {number} to
 * @param {number[][]} ranges
 * @param {(from: number, to: number, inside: boolean) => Child} piece
 */
function cut(from, to, ranges, piece) {
  const pieces = [];
  let position = from;
  for (const [start = 0, end = 0] of ranges) {
    const [low, high] = [Math.max(start, position), Math.min(end, to)];
    if (low >= high) continue;
    if (low > position) pieces.push(piece(position, low, false));
    pieces.push(piece(low, high, true));
    position = high;
  }
  if (position < to) pieces.push(piece(position, to, false));
  return pieces;
}
