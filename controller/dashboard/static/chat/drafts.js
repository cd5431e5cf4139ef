// What was typed and not yet sent. It outlives a reload, and a new link.

import { store } from "../stack/store.js";

/** @type {Map<string, string>} Those that the browser's storage has no room for. */
const oversized = new Map();

// For each checkout, since another stack may have this port tomorrow.
const keyOf = (/** @type {string} */ place) => `runeya.draft.${store.stack?.root}.${place}`;

/** @param {string} place */
export function draftAt(place) {
  return oversized.get(place) ?? localStorage.getItem(keyOf(place)) ?? "";
}

/**
 * @param {string} place
 * @param {string} text
 */
export function keepDraft(place, text) {
  oversized.delete(place);
  try {
    if (text) localStorage.setItem(keyOf(place), text);
    else localStorage.removeItem(keyOf(place));
  } catch {
    oversized.set(place, text);
  }
}

addEventListener("beforeunload", (event) => oversized.size > 0 && event.preventDefault());
