// The tabs, and the row of links that the pages of a section share.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { openMenu } from "../lib/overlays.js";
import { go, href } from "../lib/route.js";
import { PAGES } from "./pages.js";

const ALWAYS_SHOWN = 4; // in a narrow window, the other tabs go behind "More"

/** @type {Map<string, string>} A section's tab leads to the page that was last open in it. */
const lastOpen = new Map();

/** @param {string | undefined} name The open page's. */
export function tabs(name) {
  const open = PAGES.find((page) => page.name === name);
  if (open?.section) lastOpen.set(open.section, open.name);
  const all = [...Map.groupBy(PAGES, (page) => page.section ?? page.title)].map(
    ([title, pages]) => ({
      title,
      icon: pages[0].name,
      target: href(lastOpen.get(title) ?? pages[0].name),
      current: pages.some((page) => page === open),
    }),
  );
  const links = all.map((tab, index) =>
    h(
      "a",
      {
        key: tab.title,
        class: index < ALWAYS_SHOWN ? null : "secondary",
        href: tab.target,
        "aria-current": tab.current ? (open?.section ? "true" : "page") : null,
      },
      icon(tab.icon),
      h("span", null, tab.title),
    ),
  );
  const rest = all.slice(ALWAYS_SHOWN);
  const choices = rest.map((tab) => ({
    label: tab.title,
    icon: tab.icon,
    act: () => go(tab.target),
  }));
  const more = h(
    "button.more-pages",
    {
      type: "button",
      "aria-haspopup": "menu",
      "aria-current": rest.some((tab) => tab.current) ? "true" : null,
      onclick: (/** @type {MouseEvent} */ event) => openMenu(event, "More pages", choices),
    },
    icon("more"),
    h("span", null, "More"),
  );
  return h("nav.tabs", { "aria-label": "Pages" }, links, more);
}

/** @param {string | undefined} name The open page's. */
export function sectionLinks(name) {
  const section = PAGES.find((page) => page.name === name)?.section;
  if (!section) return null;
  const links = PAGES.filter((page) => page.section === section).map((page) =>
    h(
      "a",
      { href: href(page.name), "aria-current": page.name === name ? "page" : null },
      icon(page.name),
      page.title,
    ),
  );
  return h("nav.section-links", { "aria-label": section }, links);
}
