// A scenario on the plane.

import { safeColour } from "../canvas/fields.js";
import { centreOf, placed } from "../canvas/geometry.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import {
  edgesFrom,
  groupBox,
  itemFor,
  labelOf,
  NODE,
  nodeBox,
  startOf,
  warningsOf,
} from "./graph.js";
import { curve } from "./routes.js";

export const TOOLS = [
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
];
/** @type {Record<string, [import("../lib/icons.js").IconName, string]>} */
const STATES = {
  running: ["busy", "Running"],
  waiting: ["waiting", "Waiting"],
  passed: ["done", "Passed"],
  failed: ["failed", "Failed"],
  stopped: ["clear", "Stopped"],
};

/**
 * @param {import("./editor.js").ScenarioEditor} editor
 * @param {ScenarioOverlay | null} overlay
 */
export function drawing(editor, overlay) {
  const { scenario, selection, wire, marquee, routes } = editor;
  const warnings = Map.groupBy(warningsOf(scenario), ({ item }) => item);
  const taken = new Set(overlay?.edges);
  const names = new Map(scenario.nodes.map((node) => [node.id, labelOf(node)]));
  const start = startOf(scenario);
  /** @type {(item: string, ...more: unknown[]) => string} */
  const classes = (item, ...more) =>
    [selection.has(item) && "selected", warnings.has(item) && "doubtful", ...more]
      .filter(Boolean)
      .join(" ");
  const button = (/** @type {string} */ item) => ({
    type: "button",
    "data-item": item,
    "aria-pressed": selection.has(item),
    // Pointers go through the canvas; this is a screen reader's click.
    onclick: (/** @type {MouseEvent} */ event) => event.detail || editor.activate(item),
  });

  const groups = scenario.groups.map((group) => {
    const item = itemFor("group", group);
    const colours = {
      "border-color": safeColour(group.borderColor),
      "background-color": safeColour(group.bgColor),
    };
    const ink = safeColour(group.textColor);
    return h(
      "div.flow-group",
      {
        key: item,
        class: classes(item),
        "data-item": item,
        style: { ...placed(groupBox(group)), ...colours },
      },
      h(
        "button.group-label",
        { ...button(item), class: group.bgColor && !ink ? "backed" : null, style: { color: ink } },
        group.label || "Group",
      ),
      h("span.group-corner", { title: "Drag to resize" }),
    );
  });

  const lines = routes.map(({ edge, path, arrow }) => {
    const item = itemFor("edge", edge);
    return h(
      "g.flow-edge",
      { key: item, class: classes(item, taken.has(edge.id) && "taken"), "data-item": item },
      h("path.reach", { d: path }),
      h("path.line", { d: path }),
      h("path.arrow", { d: arrow }),
    );
  });

  const labels = routes.map(({ edge, label }) => {
    const item = itemFor("edge", edge);
    const { x, y } = centreOf(label);
    const text = edge.description.trim();
    const ends = `From ${names.get(edge.source)} to ${names.get(edge.target)}`;
    return h(
      "button.edge-label",
      {
        ...button(item),
        key: item,
        class: classes(item, !text && "blank", taken.has(edge.id) && "taken"),
        style: { left: `${x}px`, top: `${y}px` },
        title: text || null,
        "aria-label": text ? `${text}: ${ends}` : ends,
      },
      text ? h("span", null, text) : icon(warnings.has(item) ? "warning" : "edit"),
    );
  });

  const nodes = scenario.nodes.map((node) => {
    const item = itemFor("node", node);
    const run = overlay && Object.hasOwn(overlay.nodes, node.id) ? overlay.nodes[node.id] : null;
    const doubts = warnings
      .get(item)
      ?.map(({ text }) => text)
      .join("\n");
    const looks = [
      run ? `run-${run.state}` : overlay && "run-idle",
      wire?.target === node.id && "aimed",
    ];
    return h(
      "div.flow-node",
      {
        key: item,
        class: classes(item, node.type, ...looks),
        "data-item": item,
        style: placed(nodeBox(node)),
      },
      h(
        "button.canvas-card",
        button(item),
        h("span.card-mark", null, icon(node.type === "prompt" ? "sparkle" : "chat")),
        h("span.card-title", null, labelOf(node)),
        doubts &&
          h(
            "span.card-doubt",
            { role: "img", title: doubts, "aria-label": doubts },
            icon("warning"),
          ),
        h("span.card-facts", null, factsOf(node)),
        h("span.card-text", null, node.prompt.slice(0, 120).trim() || "No prompt yet"),
        h(
          "span.card-flags",
          null,
          node === start && h("span.flag.tone-info", null, "Start"),
          !edgesFrom(scenario, node.id).length && h("span.flag.tone-idle", null, "End"),
        ),
        run && runFlag(run.state, run.visits),
      ),
      h("span.handle", { title: "Drag to connect" }),
    );
  });

  const source = scenario.nodes.find(({ id }) => id === wire?.source)?.position;
  const loose =
    source &&
    wire?.to &&
    curve({ x: source.x + NODE.width / 2, y: source.y + NODE.height }, wire.to);
  return [
    groups,
    h("svg.wires", { "aria-hidden": true }, lines, loose && h("path.loose", { d: loose.path })),
    nodes,
    labels,
    marquee && h("div.marquee", { style: placed(marquee) }),
  ];
}

/** @param {FlowNode} node */
function factsOf({ type, aiCli, model, effort, unset }) {
  if (type === "ask_user") return "Asks you";
  const tool = unset.includes("aiCli")
    ? "The run's tool"
    : TOOLS.find(([value]) => value === aiCli)?.[1];
  return [tool, model, effort !== "normal" && effort].filter(Boolean).join(" · ");
}

/**
 * @param {string} state
 * @param {number} visits
 */
function runFlag(state, visits) {
  const [name, text] = STATES[state];
  return h("span.flag.run-flag", null, icon(name), text, visits > 1 && ` ×${visits}`);
}
