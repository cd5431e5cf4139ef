// What a scenario's graph means, and the ways to change it. Each change returns a new version.

import { around, centreOf, clamp, holds } from "../canvas/geometry.js";
import { newId } from "../canvas/session.js";

export const NODE = { width: 224, height: 80 };
export const GRID = 8;
export const MOST = { nodes: 50, edges: 100, groups: 20 };
export const GROUP = { width: 100, height: 80, most: 5000 };

/** @typedef {"node" | "edge" | "group"} PartKind */

/** Ids are unique only within their kind, so a selection holds these. */
export const itemFor = (/** @type {PartKind} */ kind, /** @type {{ id: string }} */ { id }) =>
  `${kind}:${id}`;

/**
 * @param {Scenario} scenario
 * @param {string | undefined} item
 */
export function partOf({ nodes, edges, groups }, item) {
  return {
    node: nodes.find((each) => itemFor("node", each) === item),
    edge: edges.find((each) => itemFor("edge", each) === item),
    group: groups.find((each) => itemFor("group", each) === item),
  };
}

export const snap = (/** @type {number} */ value) => Math.round(value / GRID) * GRID;
export const nodeBox = (/** @type {FlowNode} */ { position }) => ({ ...position, ...NODE });
export const labelOf = (/** @type {FlowNode | undefined} */ node) => node?.label || node?.id || "";

/** @param {FlowGroup} group */
export function groupBox({ position, width, height }) {
  return { ...position, width, height };
}

/**
 * @param {Scenario} scenario
 * @returns {FlowNode | undefined}
 */
export function startOf({ nodes, edges }) {
  return nodes.find(({ id }) => !edges.some(({ target }) => target === id)) ?? nodes[0];
}

/**
 * @param {Scenario} scenario
 * @param {string} id
 */
export function edgesFrom({ edges }, id) {
  return edges.filter(({ source }) => source === id);
}

/** @param {Scenario} scenario */
export function warningsOf(scenario) {
  const { nodes, edges } = scenario;
  const reached = new Set([startOf(scenario)?.id ?? ""]);
  for (const id of reached) for (const { target } of edgesFrom(scenario, id)) reached.add(target);
  const ending = new Set(nodes.map(({ id }) => id).filter((id) => !edgesFrom(scenario, id).length));
  for (const id of ending)
    for (const edge of edges) if (edge.target === id) ending.add(edge.source);
  const named = (/** @type {string} */ id) => `“${labelOf(nodes.find((each) => each.id === id))}”`;
  const trapped = nodes.findLast(({ id }) => reached.has(id) && !ending.has(id));
  /** @type {{ item: string, text: string }[]} */
  const warnings = [];
  for (const node of nodes) {
    const warn = (/** @type {string} */ text) =>
      warnings.push({ item: itemFor("node", node), text: `${named(node.id)} ${text}` });
    if (!reached.has(node.id)) warn("can't be reached from the start.");
    if (node === trapped) warn("is in a loop with no way to an end.");
    if (node.type === "prompt" && !node.prompt.trim()) warn("has no prompt.");
  }
  for (const edge of edges) {
    if (edge.description.trim() || edgesFrom(scenario, edge.source).length < 2) continue;
    const text = `The branch from ${named(edge.source)} to ${named(edge.target)} has no description.`;
    warnings.push({ item: itemFor("edge", edge), text });
  }
  return warnings;
}

/**
 * @param {FlowNode["type"]} type
 * @param {string} label
 * @param {Point} position
 * @returns {FlowNode}
 */
export function newNode(type, label, { x, y }) {
  return {
    id: newId(),
    type,
    label,
    prompt: "",
    position: { x: snap(x), y: snap(y) },
    allPredecessors: false,
    contextNodeIds: [],
    groupId: null,
    aiCli: "claude-code",
    model: "",
    effort: "normal",
    unset: ["aiCli"],
  };
}

/**
 * An edge that closes a loop on the start must not hand the start to another node.
 * @param {Scenario} scenario
 * @param {FlowEdge} edge
 */
export function withEdge(scenario, edge) {
  const start = startOf(scenario);
  const joined = { ...scenario, edges: [...scenario.edges, edge] };
  const allEntered = joined.nodes.every(({ id }) => joined.edges.some((e) => e.target === id));
  if (!start || !allEntered) return joined;
  return { ...joined, nodes: [start, ...joined.nodes.filter((node) => node !== start)] };
}

/**
 * A removed group leaves its nodes. A removed node takes its edges, and every mention of it.
 * @param {Scenario} scenario
 * @param {Set<string>} items
 * @returns {Scenario}
 */
export function without(scenario, items) {
  const stays = (/** @type {string} */ id) => !items.has(itemFor("node", { id }));
  return {
    ...scenario,
    nodes: scenario.nodes
      .filter(({ id }) => stays(id))
      .map((node) => ({
        ...node,
        contextNodeIds: node.contextNodeIds.filter(stays),
        groupId: items.has(itemFor("group", { id: node.groupId ?? "" })) ? null : node.groupId,
      })),
    edges: scenario.edges.filter(
      (edge) => !items.has(itemFor("edge", edge)) && stays(edge.source) && stays(edge.target),
    ),
    groups: scenario.groups.filter((group) => !items.has(itemFor("group", group))),
  };
}

/**
 * A group carries its nodes. A node that moves alone joins the group that it lands in.
 * @param {Scenario} scenario
 * @param {Set<string>} items
 * @param {Point} by
 * @returns {Scenario}
 */
export function moved(scenario, items, by) {
  /** @type {<P extends { position: Point }>(part: P) => P} */
  const shifted = (part) => ({
    ...part,
    position: { ...part.position, x: part.position.x + by.x, y: part.position.y + by.y },
  });
  const groups = scenario.groups.map((group) =>
    items.has(itemFor("group", group)) ? shifted(group) : group,
  );
  const nodes = scenario.nodes.map((node) => {
    if (items.has(itemFor("group", { id: node.groupId ?? "" }))) return shifted(node);
    return items.has(itemFor("node", node)) ? housed(shifted(node), groups) : node;
  });
  return { ...scenario, nodes, groups };
}

/**
 * The node, as a member of the group that it lies in.
 * @param {FlowNode} node
 * @param {FlowGroup[]} groups
 */
export function housed(node, groups) {
  const over = groups.filter((group) => holds(groupBox(group), centreOf(nodeBox(node))));
  const home = over.find(({ id }) => id === node.groupId) ?? over.at(-1);
  return { ...node, groupId: home?.id ?? null };
}

/**
 * @param {FlowGroup} group
 * @param {number} width
 * @param {number} height
 */
export function resized(group, width, height) {
  return {
    ...group,
    width: clamp(width, GROUP.width, GROUP.most),
    height: clamp(height, GROUP.height, GROUP.most),
  };
}

/**
 * The group, drawn snugly around its nodes.
 * @param {FlowGroup} group
 * @param {FlowNode[]} nodes
 */
export function wrapped(group, nodes) {
  const members = nodes.filter(({ groupId }) => groupId === group.id);
  if (!members.length) return group;
  const { x, y, width, height } = around(members.map(nodeBox));
  return resized({ ...group, position: { x: x - 24, y: y - 56 } }, width + 48, height + 88);
}
