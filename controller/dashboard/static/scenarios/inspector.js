// The side panel of a scenario: every field of what is selected.

import { Fields, fieldGroup, inspector, labelled, nameAndDescription } from "../canvas/fields.js";
import { patched } from "../canvas/session.js";
import { warningList } from "../canvas/workbench.js";
import { h, valueFrom } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { redraw } from "../lib/redraw.js";
import { button, factList, iconButton } from "../lib/widgets.js";
import { TOOLS } from "./drawing.js";
import * as graph from "./graph.js";
import { edgesFrom, GROUP, itemFor, labelOf, MOST } from "./graph.js";
import { namingButton } from "./naming.js";

/** @typedef {import("./editor.js").ScenarioEditor} Editor */

const TYPES = [
  ["prompt", "Prompt"],
  ["ask_user", "Question for you"],
];
const EFFORTS = [
  ["low", "Low"],
  ["normal", "Normal"],
  ["high", "High"],
];

/** @param {Editor} editor */
export function overviewPanel(editor) {
  const { scenario } = editor;
  return inspector(
    "scenario",
    "Scenario",
    namingButton(
      scenario.id,
      scenario.nodes,
      () => editor.scenario.name,
      (name) => editor.session.change({ ...editor.scenario, name }),
    ),
    nameAndDescription(editor.session),
    h(
      "div.field",
      { key: "facts" },
      factList({
        "Starts at": labelOf(graph.startOf(scenario)),
        Nodes: `${scenario.nodes.length} of ${MOST.nodes}`,
        Edges: `${scenario.edges.length} of ${MOST.edges}`,
        Groups: `${scenario.groups.length} of ${MOST.groups}`,
      }),
    ),
    warningList(graph.warningsOf(scenario), (item) => editor.activate(item)),
    h(
      "p.field.hint",
      null,
      "Drag from the dot under a node to connect it. Shift and drag selects several.",
    ),
  );
}

/** @param {Editor} editor */
export function selectionPanel(editor) {
  const { scenario, selection } = editor;
  const [item] = selection;
  if (!item) return null;
  const actions = [
    editor.selectedNodes.length > 0 && iconButton("copy", "Duplicate", () => editor.duplicate()),
    iconButton("trash", "Remove", () => editor.remove()),
    iconButton("close", "Select nothing", () => editor.select([])),
  ];
  if (selection.size > 1) {
    const group = button("Group them", () => editor.addGroup(), { icon: "frame" });
    return inspector(
      "several",
      `${selection.size} selected`,
      actions,
      editor.selectedNodes.length > 0 && h("div", null, group),
    );
  }
  const { node, edge, group } = graph.partOf(scenario, item);
  const warnings = graph.warningsOf(scenario).filter((warning) => warning.item === item);
  return inspector(
    item,
    node ? "Node" : edge ? "Edge" : "Group",
    [node && nodeNaming(editor, node), actions],
    node && nodeFields(editor, node),
    edge && edgeFields(editor, edge),
    group && groupFields(editor, group),
    warningList(warnings, () => editor.activate(item)),
  );
}

/**
 * @param {Editor} editor
 * @param {FlowNode} node
 */
function nodeNaming(editor, node) {
  const current = () => editor.scenario.nodes.find(({ id }) => id === node.id)?.label;
  return namingButton(node.id, [node], current, (label) => {
    const { scenario, session } = editor;
    session.change({ ...scenario, nodes: patched(scenario.nodes, node.id, { label }) });
  });
}

/**
 * @param {Editor} editor
 * @param {FlowNode} node
 */
function nodeFields(editor, node) {
  const { scenario, session } = editor;
  /** @type {(changes: Json, cause?: string | null) => void} */
  const set = (changes, cause) => {
    const nodes = patched(scenario.nodes, node.id, changes);
    const groups = scenario.groups.map((group) =>
      group.id === changes.groupId ? graph.wrapped(group, nodes) : group,
    );
    session.change({ ...scenario, nodes, groups }, cause);
  };
  const fields = new Fields(node, set);
  /** @type {(name: string, label: string, options: string[][], usual: string) => Child} */
  const ownChoice = (name, label, options, usual) => {
    const others = node.unset.filter((each) => each !== name);
    const shown = node.unset.includes(name) ? { [name]: "" } : node;
    const choose = (/** @type {Json} */ { [name]: value }) =>
      set({ [name]: value ?? usual, unset: value ? others : [...others, name].sort() });
    return new Fields(shown, choose).choice(name, label, [["", "The run's"], ...options], true);
  };
  const isPrompt = node.type === "prompt";
  const context = scenario.nodes.map((other) => {
    const checked = node.contextNodeIds.includes(other.id);
    const rest = node.contextNodeIds.filter((id) => id !== other.id);
    const onchange = () => set({ contextNodeIds: checked ? rest : [...rest, other.id] });
    const name = other === node ? "Its own last reply" : labelOf(other);
    return h(
      "label.check",
      { key: other.id },
      h("input", { type: "checkbox", checked, onchange }),
      name,
    );
  });
  const onward = edgesFrom(scenario, node.id).map((edge) =>
    h(
      "button.panel-row",
      { type: "button", key: edge.id, onclick: () => editor.activate(itemFor("edge", edge)) },
      icon("chevron"),
      h("span", null, labelOf(scenario.nodes.find(({ id }) => id === edge.target))),
      h("span.hint", null, edge.description),
    ),
  );
  const groups = scenario.groups.map(({ id, label }) => [id, label || id]);
  return [
    fields.text("label", "Label", 200),
    fields.choice("type", "Type", TYPES, true),
    fields.choice("groupId", "Group", [["", "None"], ...groups], true),
    fields.text("prompt", isPrompt ? "Prompt" : "Question", 50_000, { rows: 6 }),
    isPrompt && [
      ownChoice("aiCli", "Tool", TOOLS, "claude-code"),
      ownChoice("effort", "Effort", EFFORTS, "normal"),
      fields.text("model", "Model", 128, { placeholder: "The tool's default" }),
      fieldGroup(
        "Gets the replies of",
        fields.flag("allPredecessors", "All predecessors"),
        !node.allPredecessors && h("div.context-choices", null, context),
      ),
    ],
    fieldGroup(
      "Leads to",
      onward.length ? onward : h("p.hint", null, "Nothing: a run ends here."),
      h(
        "div",
        null,
        button("Connect", () => editor.startWiring(node.id), { icon: "link" }),
      ),
    ),
  ];
}

/**
 * @param {Editor} editor
 * @param {FlowEdge} edge
 */
function edgeFields({ scenario, session }, edge) {
  const fields = new Fields(edge, (changes, cause) =>
    session.change({ ...scenario, edges: patched(scenario.edges, edge.id, changes) }, cause),
  );
  const nodes = scenario.nodes.map((node) => [node.id, labelOf(node)]);
  const meaning =
    edgesFrom(scenario, edge.source).length > 1
      ? "When to take this branch. The choice is made by these words."
      : "This is the only way on, so it needs no description.";
  return [
    fields.text("description", "Description", 500, { rows: 3 }, h("p.hint", null, meaning)),
    fields.choice("source", "From", nodes, true),
    fields.choice("target", "To", nodes, true),
  ];
}

/**
 * @param {Editor} editor
 * @param {FlowGroup} group
 */
function groupFields({ scenario, session }, group) {
  /** @type {(changes: Json, cause?: string | null) => void} */
  const set = (changes, cause) =>
    session.change({ ...scenario, groups: patched(scenario.groups, group.id, changes) }, cause);
  const fields = new Fields(group, set);
  const size = (/** @type {"width" | "height"} */ name, /** @type {string} */ label) => {
    // On its way to 400, a typed size is 4. That stays in the box, and the group keeps its limits.
    const id = `inspect-${name}`;
    const typing =
      document.activeElement?.id === id && /** @type {HTMLInputElement} */ (document.activeElement);
    const oninput = (/** @type {Event} */ event) => {
      const wanted = { ...group, [name]: Number(valueFrom(event)) };
      set(graph.resized(group, wanted.width, wanted.height), `${group.id}.${name}`);
    };
    const limits = { min: GROUP[name], max: GROUP.most };
    const value = typing ? typing.value : String(group[name]);
    const input = h("input", { id, type: "number", value, ...limits, oninput, onblur: redraw });
    return labelled(name, label, true, input, h("p.hint", null, `${limits.min} to ${limits.max}`));
  };
  return [
    fields.text("label", "Label", 200),
    size("width", "Width"),
    size("height", "Height"),
    fields.colour("borderColor", "Border colour"),
    fields.colour("bgColor", "Background colour", "1f"),
    fields.colour("textColor", "Text colour"),
  ];
}
