// Keys that work on every page.

import { h } from "../lib/dom.js";
import { dialogHead, openDialog } from "../lib/overlays.js";
import { go, href } from "../lib/route.js";
import { keyList } from "../lib/widgets.js";
import { openInbox } from "./inbox.js";
import { PAGES } from "./pages.js";
import { openPalette } from "./palette.js";

const CHORD_MS = 1500;

export function listenForKeys() {
  let pressedG = Number.NEGATIVE_INFINITY;
  addEventListener(
    "keydown",
    (event) => {
      const modified = event.ctrlKey || event.metaKey;
      if (modified && event.key.toLowerCase() === "k") {
        event.preventDefault();
        return openPalette();
      }
      const typing = /** @type {Element} */ (event.target).matches("input, textarea, select");
      if (modified || event.altKey || typing || document.querySelector("dialog[open]")) return;
      const chord = event.timeStamp - pressedG < CHORD_MS;
      const page = chord && PAGES.find(({ key }) => key === event.key);
      pressedG = event.key === "g" ? event.timeStamp : Number.NEGATIVE_INFINITY;
      const act = page
        ? () => go(href(page.name))
        : { "/": search, "?": showKeys, n: openInbox }[event.key];
      if (!act) return;
      event.preventDefault();
      event.stopPropagation();
      act();
    },
    { capture: true },
  );
}

function search() {
  if (!document.getElementById("log-search")) go(href("logs"));
  document.getElementById("log-search")?.focus();
}

export function showKeys() {
  const sections = {
    Anywhere: [
      ["Ctrl K", "Commands"],
      ["/", "Search the logs"],
      ["n", "Notifications"],
      ...PAGES.map(({ key, title }) => [`g ${key}`, title]),
    ],
    "In a log": [
      ["↑ ↓", "Choose a line"],
      ["Enter", "Open or close it"],
      ["t", "Attach it for the AI"],
      ["c", "Copy it"],
      ["p", "Copy a link to it"],
      ["x", "See it in context"],
      ["a", "Ask the AI about it"],
      ["End", "Follow"],
      ["Esc", "Choose none"],
    ],
  };
  openDialog("Keyboard shortcuts", (close) => [
    dialogHead("Keyboard shortcuts", close),
    h(
      "div.dialog-body.keys",
      null,
      Object.entries(sections).map(([title, keys]) =>
        h("section", null, h("h3", null, title), keyList(keys)),
      ),
    ),
  ]);
}
