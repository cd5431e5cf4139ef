// What the pages that edit the state files have in common.

import { h } from "../lib/dom.js";
import { callout, errorText, pageHead } from "../lib/widgets.js";
import { configuration } from "../stack/fetched.js";
import { store } from "../stack/store.js";

/**
 * The page, once the files have been read. While they are invalid, the frame's banner says why.
 * @param {string} title
 * @param {(files: Configuration) => Child} view
 */
export function withConfiguration(title, view) {
  const files = configuration.value;
  if (files) return view(files);
  const { error } = configuration;
  const advice = store.stack?.problem
    ? "Fix the files in your editor, and this page fills in."
    : error && errorText(error);
  return [pageHead(title, ""), advice && callout("info", advice)];
}

/**
 * A list to choose from, beside what was chosen.
 * @param {string} label
 * @param {Child} list
 * @param {Child[]} detail
 */
export function listAndDetail(label, list, ...detail) {
  return h(
    "div.browser",
    null,
    h("nav.card.side-list", { "aria-label": label }, list),
    h("div.detail-column", null, detail),
  );
}

/**
 * @param {string} target
 * @param {boolean} current
 * @param {string} name
 * @param {Child[]} marks
 */
export function listLink(target, current, name, ...marks) {
  return h(
    "a.side-link",
    { key: target, href: target, "aria-current": current ? true : null },
    h("span.side-name", null, name),
    marks,
  );
}
