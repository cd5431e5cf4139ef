// What a run's replies say to Runeya rather than to the user: routing tokens and delegations.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { markdown } from "./markdown.js";

const TOKEN = /^(PASS\d*|FAIL)$/;
const DELEGATION = /^<delegate to="([^"\n]{1,250})">(.*?)(?:<\/delegate>|$(?!\n))/ms;

/**
 * Only the plain forms are dressed up. Any other stays as it was written.
 * @param {string} text
 * @returns {Child}
 */
export function reply(text) {
  const lines = text.trimEnd().split("\n");
  const token = TOKEN.test(lines.at(-1) ?? "") && lines.pop();
  const [first, ...rest] = lines.join("\n").split(DELEGATION);
  const parts = [first.trim() && markdown(first)];
  for (let at = 0; at < rest.length; at += 3) {
    const [name, task, after] = rest.slice(at, at + 3);
    const to = h("p.delegate-to", null, icon("person"), `To ${name}`);
    parts.push(h("div.delegation", null, to, markdown(task)), after.trim() && markdown(after));
  }
  return [parts, token && h(`span.tag.token.tone-${token === "FAIL" ? "bad" : "ok"}`, null, token)];
}
