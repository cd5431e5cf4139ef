// The keyboard on an enterprise's chart.

import { focusField } from "../canvas/fields.js";
import { reportsIn } from "./hierarchy.js";

export const KEYS = [
  ["↑ ↓", "Go to the manager, or to the first report"],
  ["← →", "Go to the next colleague"],
  ["Space", "Collapse or expand their reports"],
  ["a", "Add a report"],
  ["m", "Move them under another manager"],
];

/**
 * @param {import("./editor.js").EnterpriseEditor} editor
 * @param {string} key
 * @param {string | null} id Who has the focus, or else is chosen.
 * @returns {boolean} Whether the key was used.
 */
export function useKey(editor, key, id) {
  const person = editor.person(id);
  if (!person) {
    if (key === "a") editor.addReport(editor.enterprise.leaderId);
    return key === "a";
  }
  const reports = reportsIn(editor.enterprise);
  const colleagues = reports.get(person.parentId) ?? [];
  const goTo = (/** @type {Person | undefined} */ other) => () => editor.show((other ?? person).id);
  /** @type {Record<string, (() => void) | undefined>} */
  const acts = {
    ArrowUp: goTo(editor.person(person.parentId)),
    ArrowDown: goTo(reports.get(person.id)?.[0]),
    ArrowLeft: goTo(colleagues[colleagues.indexOf(person) - 1]),
    ArrowRight: goTo(colleagues[colleagues.indexOf(person) + 1]),
    " ": () => editor.fold(person.id, !editor.folded.has(person.id)),
    Enter: () => editor.activate(person.id),
    Escape: () => editor.choose(null),
    Delete: () => editor.remove(person),
    Backspace: () => editor.remove(person),
    a: () => editor.addReport(person.id),
    m: () => {
      editor.choose(person.id);
      focusField("parentId");
    },
  };
  acts[key]?.();
  return key in acts;
}
