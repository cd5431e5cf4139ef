import { designPage } from "../canvas/design-page.js";
import { sketch } from "../canvas/sketch.js";
import { counted } from "../canvas/workbench.js";
import { announce } from "../editing/draft.js";
import { api } from "../lib/api.js";
import { toastError } from "../lib/overlays.js";
import { go, href } from "../lib/route.js";
import { button } from "../lib/widgets.js";
import { Fetched } from "../stack/fetched.js";
import { boundsOf, ScenarioEditor } from "./editor.js";
import { newNode, nodeBox, startOf } from "./graph.js";
import { withPositions } from "./layout.js";
import { routesOf } from "./routes.js";
import { RUNNING } from "./running.js";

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
  running: RUNNING,
  otherStart: (all) => !all.length && button("Add the example", addExample, { icon: "sparkle" }),
};

async function addExample() {
  await api("POST", "/scenarios/example").then(announce, toastError);
  const [example] = (await SCENARIOS.listing.reload())?.scenarios ?? [];
  if (example) go(href("scenarios", { id: example.id }));
}

/** @returns {Page} */
export function scenariosPage() {
  return designPage(SCENARIOS);
}
