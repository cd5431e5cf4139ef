// The graph editor: what is selected, and what can be done to it.

import { focusField } from "../canvas/fields.js";
import { around, overlap } from "../canvas/geometry.js";
import { newId } from "../canvas/session.js";
import { Surface } from "../canvas/surface.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/redraw.js";
import { button, iconButton } from "../lib/widgets.js";
import { drawing } from "./drawing.js";
import * as graph from "./graph.js";
import { itemFor, MOST, NODE, nodeBox, partOf } from "./graph.js";
import { overviewPanel, selectionPanel } from "./inspector.js";
import { KEYS, useKey } from "./keys.js";
import { tidy } from "./layout.js";
import { press } from "./pointing.js";
import { routesOf } from "./routes.js";

export class ScenarioEditor {
  keys = KEYS;
  /** @type {Set<string>} */
  selection = new Set();
  /** @type {{ source: string, to?: Point, target?: string } | null} An edge in the making. */
  wire = null;
  /** @type {Box | null} */
  marquee = null;
  /** @type {WeakMap<Scenario, import("./routes.js").Route[]>} */
  #routes = new WeakMap();
  /** @type {Surface} */
  surface = new Surface({
    bounds: () => boundsOf(this.scenario, this.routes),
    origin: () => {
      const start = graph.startOf(this.scenario);
      return start && nodeBox(start);
    },
    boxOf: (item) => this.boxOf(item),
    press: (event, at) => press(this, event, at),
    key: (key, item) => useKey(this, key, item),
    open: (item, { x, y }) =>
      item
        ? this.activate(item)
        : this.addNode("prompt", { x: x - NODE.width / 2, y: y - NODE.height / 2 }),
  });

  /** @param {import("../canvas/session.js").Session<Scenario>} session */
  constructor(session) {
    this.session = session;
  }

  get scenario() {
    return this.session.value;
  }

  get routes() {
    const routes = this.#routes.get(this.scenario) ?? routesOf(this.scenario);
    this.#routes = new WeakMap([[this.scenario, routes]]);
    return routes;
  }

  get selectedNodes() {
    return this.scenario.nodes.filter((node) => this.selection.has(itemFor("node", node)));
  }

  /** @param {string} item */
  boxOf(item) {
    const { node, edge, group } = partOf(this.scenario, item);
    if (edge) return this.routes.find((route) => route.edge === edge)?.label;
    return node ? nodeBox(node) : group && graph.groupBox(group);
  }

  /** @param {string[]} items */
  select(items) {
    this.selection = new Set(items);
    redraw();
  }

  /** @param {string[]} path */
  follow(path) {
    if (this.selection.size || this.surface.gestures.isDragging) return;
    this.surface.reveal(itemFor("node", { id: path[path.length - 1] }));
  }

  deselect() {
    this.select([]);
  }

  /** @param {string} item */
  toggle(item) {
    this.select([...this.selection.symmetricDifference(new Set([item]))]);
  }

  /**
   * Finish the edge in the making at it, or else edit it.
   * @param {string} item
   */
  activate(item) {
    const { node, edge } = partOf(this.scenario, item);
    if (this.wire && node) return this.connect(this.wire.source, node.id);
    this.select([item]);
    focusField(edge ? "description" : "label");
    this.surface.reveal(item);
  }

  /** @param {string} source */
  startWiring(source) {
    this.wire = { source };
    this.surface.focus(itemFor("node", { id: source }));
  }

  stopWiring() {
    this.wire = null;
    redraw();
  }

  /**
   * @param {string} source
   * @param {string} target
   */
  connect(source, target) {
    this.stopWiring();
    if (!this.session.hasRoom(this.scenario.edges, MOST.edges, "edges")) return;
    const edge = { id: newId(), source, target, description: "" };
    this.session.change(graph.withEdge(this.scenario, edge));
    this.select([itemFor("edge", edge)]);
    this.refocus();
  }

  /**
   * @param {FlowNode["type"]} type
   * @param {Point} position
   * @param {string} [source] The node that leads to it.
   */
  addNode(type, position, source) {
    const { scenario, session } = this;
    if (!session.hasRoom(scenario.nodes, MOST.nodes, "nodes")) return;
    if (source && !session.hasRoom(scenario.edges, MOST.edges, "edges")) return;
    const label = `${type === "prompt" ? "Step" : "Question"} ${scenario.nodes.length + 1}`;
    const node = graph.housed(graph.newNode(type, label, position), scenario.groups);
    const edges = source ? [{ id: newId(), source, target: node.id, description: "" }] : [];
    session.change({
      ...scenario,
      nodes: [...scenario.nodes, node],
      edges: [...scenario.edges, ...edges],
    });
    this.activate(itemFor("node", node));
  }

  /**
   * Under the selected node and joined to it, or else in sight.
   * @param {FlowNode["type"]} type
   */
  addNext(type) {
    const [before] = this.selection.size === 1 ? this.selectedNodes : [];
    const { x, y } = this.surface.viewport.centre;
    const spot = before
      ? { ...NODE, x: before.position.x, y: before.position.y + NODE.height + 80 }
      : { ...NODE, x: x - NODE.width / 2, y: y - NODE.height / 2 };
    while (this.scenario.nodes.some((node) => overlap(nodeBox(node), spot)))
      spot.x += NODE.width + 64;
    this.addNode(type, spot, before?.id);
  }

  /** Around the selected nodes, or else empty. */
  addGroup() {
    const { scenario, selectedNodes } = this;
    if (!this.session.hasRoom(scenario.groups, MOST.groups, "groups")) return;
    const { x, y } = this.surface.viewport.centre;
    const position = { x: graph.snap(x - 150), y: graph.snap(y - 100) };
    const group = { id: newId(), label: "Group", position, width: 300, height: 200 };
    const nodes = scenario.nodes.map((node) =>
      selectedNodes.includes(node) ? { ...node, groupId: group.id } : node,
    );
    this.session.change({
      ...scenario,
      nodes,
      groups: [...scenario.groups, graph.wrapped(group, nodes)],
    });
    this.activate(itemFor("group", group));
  }

  /** The selected nodes, with the edges among them. */
  duplicate() {
    const { scenario, session, selectedNodes } = this;
    const ids = new Map(selectedNodes.map(({ id }) => [id, newId()]));
    const renamed = (/** @type {string} */ id) => ids.get(id) ?? id;
    const { width } = around(selectedNodes.map(nodeBox));
    const nodes = selectedNodes.map((node) => {
      const position = { x: node.position.x + width + 64, y: node.position.y };
      const copy = {
        ...node,
        id: renamed(node.id),
        position,
        contextNodeIds: node.contextNodeIds.map(renamed),
      };
      return graph.housed(copy, scenario.groups);
    });
    const edges = scenario.edges
      .filter(({ source, target }) => ids.has(source) && ids.has(target))
      .map((edge) => ({
        ...edge,
        id: newId(),
        source: renamed(edge.source),
        target: renamed(edge.target),
      }));
    if (!session.hasRoom(scenario.nodes, MOST.nodes, "nodes", nodes.length)) return;
    if (!session.hasRoom(scenario.edges, MOST.edges, "edges", edges.length)) return;
    session.change({
      ...scenario,
      nodes: [...scenario.nodes, ...nodes],
      edges: [...scenario.edges, ...edges],
    });
    this.select(nodes.map((node) => itemFor("node", node)));
    this.refocus();
  }

  remove() {
    this.session.change(graph.without(this.scenario, this.selection));
    this.select([]);
    this.refocus();
  }

  tidy() {
    this.session.change(tidy(this.scenario));
    this.surface.fit();
  }

  refocus() {
    this.surface.focus([...this.selection][0]);
  }

  /** @param {ScenarioOverlay | null} overlay */
  canvas(overlay) {
    // Undo, or another version of the file, may have taken away what was in use.
    for (const item of this.selection) if (!this.boxOf(item)) this.selection.delete(item);
    const source = this.scenario.nodes.find(({ id }) => id === this.wire?.source);
    if (!source) this.wire = null;
    const tools = h(
      "div.canvas-bar.tool-bar",
      null,
      button("Prompt", () => this.addNext("prompt"), {
        icon: "sparkle",
        "aria-label": "Add a prompt",
      }),
      button("Question", () => this.addNext("ask_user"), {
        icon: "chat",
        "aria-label": "Add a question",
      }),
      button("Group", () => this.addGroup(), { icon: "frame", "aria-label": "Add a group" }),
      iconButton("enterprises", "Tidy the layout", () => this.tidy()),
    );
    const hint = this.scenario.nodes.length
      ? source && !this.wire?.to && `Choose where “${graph.labelOf(source)}” leads. Esc cancels.`
      : "Add a prompt to begin, or double-click anywhere.";
    const note = h("div.canvas-note", { role: "status" }, hint && h("span", null, hint));
    return this.surface.view("The scenario's graph", drawing(this, overlay), tools, note);
  }

  selected() {
    return selectionPanel(this);
  }

  overview() {
    return overviewPanel(this);
  }
}

/**
 * @param {Scenario} scenario
 * @param {import("./routes.js").Route[]} routes
 */
export function boundsOf({ nodes, groups }, routes) {
  return around([
    ...nodes.map(nodeBox),
    ...groups.map(graph.groupBox),
    ...routes.map(({ label }) => label),
  ]);
}
