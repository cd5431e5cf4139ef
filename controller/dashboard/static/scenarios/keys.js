// The keyboard on a scenario's canvas.

import { ARROWS } from "../canvas/surface.js";
import { GRID, itemFor, moved, partOf } from "./graph.js";

export const KEYS = [
  ["Tab", "Go to the next group, node or edge"],
  ["Space", "Add it to the selection; also Shift and a click or a drag"],
  ["← →", "Move the selection; further with Shift"],
  ["a", "Add a prompt, after the selected node"],
  ["q", "Add a question, after the selected node"],
  ["c", "Connect: choose the target with the arrows, then Enter"],
  ["t", "Tidy the layout"],
  ["Ctrl A", "Select all"],
  ["Ctrl D", "Duplicate"],
  ["Ctrl G", "Group"],
];

/**
 * @param {import("./editor.js").ScenarioEditor} editor
 * @param {string} key
 * @param {string | undefined} focused
 * @returns {boolean} Whether the key was used.
 */
export function useKey(editor, key, focused) {
  const { scenario, selection, session } = editor;
  const arrow = ARROWS[key.replace("Shift+", "")];
  if (editor.wire && arrow) {
    const index = scenario.nodes.findIndex((node) => itemFor("node", node) === focused);
    const next = scenario.nodes.at((index + arrow.x + arrow.y) % scenario.nodes.length);
    if (next) editor.surface.focus(itemFor("node", next));
    return true;
  }
  // A key acts on what has the focus, and on the rest of the selection if that is part of it.
  const items = focused && !selection.has(focused) ? new Set([focused]) : selection;
  const [subject] = focused ? [focused] : items;
  const { node } = partOf(scenario, subject);
  const onItems = (/** @type {() => void} */ act) => () => {
    editor.selection = items;
    act();
  };
  if (arrow && items.size) {
    const step = key.startsWith("Shift+") ? 5 * GRID : GRID;
    editor.selection = items;
    session.change(moved(scenario, items, { x: arrow.x * step, y: arrow.y * step }), items);
    editor.surface.reveal(subject);
    return true;
  }
  /** @type {Record<string, (() => void) | undefined>} */
  const acts = {
    Enter: () => subject && editor.activate(subject),
    " ": () => focused && editor.toggle(focused),
    Escape: () => (editor.wire ? editor.stopWiring() : editor.select([])),
    Delete: onItems(() => editor.remove()),
    Backspace: onItems(() => editor.remove()),
    a: onItems(() => editor.addNext("prompt")),
    q: onItems(() => editor.addNext("ask_user")),
    c: () => node && editor.startWiring(node.id),
    t: () => editor.tidy(),
    "Ctrl+a": () =>
      editor.select([
        ...scenario.nodes.map((each) => itemFor("node", each)),
        ...scenario.groups.map((each) => itemFor("group", each)),
      ]),
    "Ctrl+d": onItems(() => editor.duplicate()),
    "Ctrl+g": onItems(() => editor.addGroup()),
  };
  acts[key]?.();
  return key in acts;
}
