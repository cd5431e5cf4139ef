// Having the AI name a scenario or a node.

import { api } from "../lib/api.js";
import { toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { iconButton } from "../lib/widgets.js";

/** @type {Set<string>} */
const asking = new Set();

/**
 * @param {string} id Of what is to be named.
 * @param {FlowNode[]} nodes Whose prompts to name it by.
 * @param {(title: string) => void} use
 */
export function namingButton(id, nodes, use) {
  const ask = async () => {
    if (asking.has(id)) return;
    asking.add(id);
    redraw();
    const body = { text: nodes.map(({ prompt }) => prompt).join("\n\n") };
    await api("POST", "/ai/title", { body }).then(({ title }) => use(title), toastError);
    asking.delete(id);
    redraw();
  };
  const busy = asking.has(id);
  return iconButton(busy ? "busy" : "sparkle", "Have the AI title it", ask, { "aria-busy": busy });
}
