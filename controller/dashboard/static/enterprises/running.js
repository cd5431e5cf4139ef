// How a run of an enterprise shows on its chart.

import { h } from "../lib/dom.js";
import { button } from "../lib/widgets.js";
import { openWorkspace } from "../runs/workspace.js";

/** @type {import("../runs/bench.js").Running<Enterprise>} */
export const RUNNING = {
  page: "enterprises",
  input: { name: "brief", label: "Brief", placeholder: "What is to be done?", required: true },
  limits: [
    { name: "maxCalls", label: "Call limit", usual: 50 },
    { name: "concurrency", label: "At once", usual: 3 },
  ],
  overlay,
  facts: ({ row }) => {
    const { calls = 0, maxCalls = 0, undone = 0 } = row?.progress?.counts ?? {};
    return [
      maxCalls > 0 && h("span", null, `${calls} of ${maxCalls} calls`),
      undone > 0 && h("span.tag.tone-warn", null, `${undone} left undone`),
      row && button("Files", () => openWorkspace(row), { class: "small", icon: "logs" }),
    ];
  },
};

/**
 * @param {Conversation} row
 * @param {Enterprise} enterprise
 * @returns {EnterpriseOverlay}
 */
function overlay({ progress, status }, { people }) {
  const { path = [], working = [], finished = [], failed = [] } = progress ?? {};
  const [reached, ended] = [new Set(path), new Set([...finished, ...failed])];
  const awaited = people.filter(({ id }) => reached.has(id) && !ended.has(id));
  const waiting = new Set(awaited.map(({ parentId }) => parentId));
  /** @type {(id: string) => EnterpriseOverlay["people"][string]} */
  const stateOf = (id) => {
    if (ended.has(id)) return failed.includes(id) ? "failed" : "done";
    if (status !== "running") return "stopped";
    if (working.includes(id)) return "working";
    return waiting.has(id) ? "waiting" : "queued";
  };
  return { people: Object.fromEntries(path.map((id) => [id, stateOf(id)])) };
}
