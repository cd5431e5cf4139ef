// How a run of a scenario shows on its graph.

import { h } from "../lib/dom.js";
import { scenarioSchedule } from "../runs/schedules.js";

/** @type {import("../runs/bench.js").Running<Scenario>} */
export const RUNNING = {
  page: "scenarios",
  input: {
    name: "input",
    label: "Input",
    placeholder: "Input for every prompt, if it needs any",
    required: false,
  },
  note: "A node's own tool, model and effort come first.",
  limits: [{ name: "maxSteps", label: "Step limit", usual: 100 }],
  overlay,
  more: scenarioSchedule,
  facts: ({ row, messages }, scenario) => {
    const began = /** @type {Scenario | null} */ (messages[0]?.design);
    return [
      row?.progress && h("span", null, `Step ${row.progress.path.length}`),
      began &&
        shapeOf(began) !== shapeOf(scenario) &&
        h("span.tag.tone-warn", null, "The graph has changed since"),
    ];
  },
};

/** @param {Scenario} scenario */
function shapeOf({ nodes, edges }) {
  return JSON.stringify([nodes.map(({ id }) => id), edges.map((e) => [e.id, e.source, e.target])]);
}

/**
 * @param {Conversation} row
 * @returns {ScenarioOverlay}
 */
function overlay({ progress, status }) {
  const { path = [], edges = [], finished = [], failed = [] } = progress ?? {};
  /** @type {(id: string) => ScenarioOverlay["nodes"][string]["state"]} */
  const stateOf = (id) => {
    if (failed.includes(id)) return "failed";
    if (finished.includes(id)) return "passed";
    return status === "running" || status === "waiting" ? status : "stopped";
  };
  const visits = [...Map.groupBy(path, (id) => id)];
  return {
    nodes: Object.fromEntries(
      visits.map(([id, all]) => [id, { state: stateOf(id), visits: all.length }]),
    ),
    edges,
  };
}
