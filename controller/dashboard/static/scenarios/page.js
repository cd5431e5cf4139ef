import { designPage } from "../canvas/design-page.js";
import { sketch } from "../canvas/sketch.js";
import { counted } from "../canvas/workbench.js";
import { Fetched } from "../stack/fetched.js";
import { boundsOf, ScenarioEditor } from "./editor.js";
import { newNode, nodeBox, startOf } from "./graph.js";
import { withPositions } from "./layout.js";
import { routesOf } from "./routes.js";

/** @type {import("../canvas/design-page.js").Kind<Scenario>} */
const SCENARIOS = {
  noun: "scenario",
  title: "Scenarios",
  summary: "Graphs of prompts, where each reply chooses the next step.",
  advice:
    "Draw a routine once, such as diagnose, ask, fix and verify. It is committed with the stack.",
  listing: new Fetched("/scenarios"),
  prepare: withPositions,
  blank: () => ({ nodes: [newNode("prompt", "Step 1", { x: 0, y: 0 })] }),
  size: ({ nodes, edges }) => `${counted(nodes.length, "node")} · ${counted(edges.length, "edge")}`,
  sketch: (stored) => {
    const scenario = withPositions(stored);
    const [boxes, routes] = [scenario.nodes.map(nodeBox), routesOf(scenario)];
    const start = startOf(scenario);
    const first = start && boxes[scenario.nodes.indexOf(start)];
    return sketch(
      boxes,
      routes.map(({ path }) => path),
      first,
      boundsOf(scenario, routes),
    );
  },
  edit: (session) => new ScenarioEditor(session),
};

/**
 * @param {(session: import("../canvas/session.js").Session<Scenario>) => RunView<ScenarioOverlay>} [runView]
 * @returns {Page}
 */
export function scenariosPage(runView = () => ({})) {
  return designPage(SCENARIOS, runView);
}
