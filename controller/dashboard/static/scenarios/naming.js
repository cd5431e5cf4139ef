// Having the AI name a scenario or a node.

import { callAi } from "../chat/calls.js";
import { redraw } from "../lib/redraw.js";
import { iconButton } from "../lib/widgets.js";

/** @type {Set<string>} */
const asking = new Set();

/**
 * @param {string} id Of what is to be named.
 * @param {FlowNode[]} nodes Whose prompts to name it by.
 * @param {() => string | undefined} current Its name. One that the user gives it meanwhile stays.
 * @param {(title: string) => void} use
 */
export function namingButton(id, nodes, current, use) {
  const ask = async () => {
    if (asking.has(id)) return;
    asking.add(id);
    redraw();
    const body = { text: nodes.map(({ prompt }) => prompt).join("\n\n") };
    const before = current();
    const named = await callAi("Choosing a title", "/ai/title", body);
    if (named && current() === before) use(named.title);
    asking.delete(id);
    redraw();
  };
  const busy = asking.has(id);
  return iconButton(busy ? "busy" : "sparkle", "Have the AI title it", ask, { "aria-busy": busy });
}
