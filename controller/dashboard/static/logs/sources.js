// The list of services beside a log, for choosing whose lines to see.

import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { href } from "../lib/route.js";
import { hueOf, stageMark } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { filter } from "./filters.js";

/** In the URL, since naming none would mean all. No name holds a slash. */
export const NO_SERVICE = "/";

/**
 * The rows that the URL names, as the command line would read those names.
 * @param {string[]} names
 */
export function rowsNamed(names) {
  const found = names.flatMap((name) => {
    const meanings = [
      (/** @type {Row} */ row) => [row.label, row.id, row.serviceId].includes(name),
      (/** @type {Row} */ row) => row.name.replace(/\.\d+$/, "") === name,
      (/** @type {Row} */ row) => row.groups.includes(name),
      (/** @type {Row} */ row) => row.project === name,
    ];
    return meanings.map((means) => store.rows.filter(means)).find((rows) => rows.length) ?? [];
  });
  return names.length ? store.rows.filter((row) => found.includes(row)) : store.rows;
}

/**
 * @param {URLSearchParams} params
 * @param {Row[]} shown
 */
export function sourceList(params, shown) {
  const all = !params.has("service");
  const only = (/** @type {string | null} */ service) =>
    href("logs", { service, at: null, line: null, from: null }, params);
  const items = store.rows.map((row) => {
    const included = shown.includes(row);
    const toggled = store.rows.filter((each) => shown.includes(each) !== (each === row));
    const names = toggled.length === store.rows.length ? null : toggled.map((each) => each.label);
    const alone = !all && included && shown.length === 1;
    return h(
      "li",
      { key: row.id, style: hueOf(row.id) },
      h("input", {
        type: "checkbox",
        checked: included,
        "aria-label": `Include ${row.label}`,
        onchange: () => filter({ service: toggled.length ? names : NO_SERVICE }),
      }),
      h(
        "a",
        { href: only(row.label), "aria-current": alone ? true : null, title: `Only ${row.label}` },
        h("span.source-name", null, row.label),
        row.errors > 0 && h("span.error-count", { title: "Errors" }, count(row.errors)),
        stageMark(row),
      ),
    );
  });
  return h(
    "nav.sources",
    { "aria-label": "Services" },
    h("a.all-sources", { href: only(null), "aria-current": all ? true : null }, "All services"),
    h("ul", null, items),
  );
}
