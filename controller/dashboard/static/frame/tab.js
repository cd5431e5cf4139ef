// The stack's state in the tab's title and icon, for when the page is out of sight.

import { RUNE } from "../lib/icons.js";
import { overallStage } from "../stack/stages.js";
import { store } from "../stack/store.js";

/** A shape as well as a colour. */
const LOOKS = {
  ok: ["#17794a", RUNE],
  warn: ["#a86b00", "M16 8v8l6 4"],
  bad: ["#c62f35", "M10 10l12 12M22 10L10 22"],
  idle: ["#6b7280", "M9 16h14"],
};

export function describeTab() {
  const { word, tone } = overallStage();
  const title = store.stack ? `${word} · ${store.stack.name} · Runeya` : "Runeya";
  if (document.title === title) return;
  document.title = title;
  const [colour, shape] = LOOKS[tone];
  const image = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
    <rect width="32" height="32" rx="8" fill="${colour}"/>
    <path d="${shape}" fill="none" stroke="#fff" stroke-width="3.5" stroke-linecap="round"
      stroke-linejoin="round"/></svg>`;
  document
    .querySelector("link[rel=icon]")
    ?.setAttribute("href", `data:image/svg+xml,${encodeURIComponent(image)}`);
}
