// What a commit changed, by record and field.

import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";

/**
 * @typedef {object} Difference
 * @property {string} op
 * @property {string} file
 * @property {string | null} kind
 * @property {string | null} name
 * @property {string | null} field
 * @property {string | null} before
 * @property {string | null} after
 */

const MOST_SHOWN = 400;
const CONTEXT_LINES = 2;
/** @type {Record<string, [string, string]>} */
const VERDICTS = {
  add: ["ok", "added"],
  remove: ["bad", "removed"],
  reformat: ["idle", "comments, order or layout only"],
  reencrypt: ["idle", "secrets re-encrypted"],
};

/** @param {Difference[]} differences */
export function differenceList(differences) {
  const shown = differences.slice(0, MOST_SHOWN);
  const groups = Map.groupBy(shown, ({ file, kind, name }) => `${file}/${kind}/${name}`);
  const left = differences.length - shown.length;
  return h(
    "div.differences",
    null,
    [...groups.values()].map(record),
    left > 0 && h("p.hint", null, `And ${plural(left, "more change")}: see runeya history.`),
  );
}

/** @param {Difference[]} differences */
function record(differences) {
  const [first] = differences;
  if (!first) return null;
  const fields = differences.filter(({ before, after }) => before !== null || after !== null);
  const verdict = fields[0] !== first && VERDICTS[first.op];
  return h(
    "div.difference",
    null,
    h(
      "p.difference-head",
      null,
      first.kind && h("span.hint", null, first.kind),
      h("strong", null, first.name ?? first.file),
      verdict && h(`span.tag.tone-${verdict[0]}`, null, verdict[1]),
    ),
    fields.length > 0 && h("dl", null, fields.map(field)),
  );
}

/** @param {Difference} difference */
function field(difference) {
  const [before, after] = narrowed(difference.before, difference.after);
  return [
    h("dt.mono", null, difference.field ?? "content"),
    h(
      "dd.mono",
      null,
      before !== null && h("del.tone-bad", null, h("span.unseen", null, "was "), before),
      after !== null && h("ins.tone-ok", null, h("span.unseen", null, "now "), after),
      before === after && h("span.hint", null, "The secret changed."),
    ),
  ];
}

/**
 * Two long texts, such as a parser's code, without the lines that they begin and end with alike.
 * @param {string | null} before
 * @param {string | null} after
 * @returns {[string | null, string | null]}
 */
function narrowed(before, after) {
  if (before === null || after === null || before === after) return [before, after];
  const [old, now] = [before.split("\n"), after.split("\n")];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (head + tail < most && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const [skip, drop] = [Math.max(0, head - CONTEXT_LINES), Math.max(0, tail - CONTEXT_LINES)];
  const cut = (/** @type {string[]} */ lines) =>
    `${skip ? "…\n" : ""}${lines.slice(skip, lines.length - drop).join("\n")}${drop ? "\n…" : ""}`;
  return [cut(old), cut(now)];
}
