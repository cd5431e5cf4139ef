import { h } from "../lib/dom.js";

/** @returns {Page} */
export function timelinePage() {
  return { render: () => h("h1", null, "Not built yet") };
}
