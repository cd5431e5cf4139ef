// Rows from the start downwards. An edge that closes a loop has no say in them.

import { around, overlap } from "../canvas/geometry.js";
import { edgesFrom, groupBox, NODE, nodeBox, snap, startOf, wrapped } from "./graph.js";

const PITCH = { x: NODE.width + 64, y: NODE.height + 80 };

/**
 * @param {Scenario} scenario
 * @returns {Scenario}
 */
export function tidy(scenario) {
  const { rows, parents } = ranked(scenario);
  /** @type {Map<string, Point>} */
  const spots = new Map();
  rows.forEach((row, depth) => {
    const preferred = (/** @type {FlowNode} */ node) =>
      mean((parents.get(node.id) ?? []).map((id) => spots.get(id)?.x ?? 0));
    const together = Map.groupBy(
      row.toSorted((a, b) => preferred(a) - preferred(b)),
      (node) => node.groupId ?? node,
    );
    const ordered = [...together.values()].flat();
    let free = Number.NEGATIVE_INFINITY;
    const xs = ordered.map((node) => {
      free = Math.max(preferred(node), free) + PITCH.x;
      return free - PITCH.x;
    });
    const drift = mean(ordered.map((node, index) => xs[index] - preferred(node)));
    ordered.forEach(({ id }, index) => {
      spots.set(id, { x: snap(xs[index] - drift), y: depth * PITCH.y });
    });
  });
  const nodes = scenario.nodes.map((node) => ({
    ...node,
    position: spots.get(node.id) ?? { x: 0, y: 0 },
  }));
  clearGroups(scenario.groups, nodes);
  return { ...scenario, nodes, groups: placedGroups(scenario.groups, nodes, () => true) };
}

/**
 * Give a position to whatever a hand-written file leaves without one.
 * @param {Scenario} scenario
 * @returns {Scenario}
 */
export function withPositions(scenario) {
  const known = scenario.nodes.filter((node) => node.position);
  const spots = new Set(known.map(({ position }) => `${position.x} ${position.y}`));
  if (!spots.size || (spots.size === 1 && scenario.nodes.length > 1)) {
    if (scenario.nodes.length) return tidy(scenario);
  }
  const { x, y, height } = around(known.map(nodeBox));
  let count = 0;
  const nodes = scenario.nodes.map((node) =>
    node.position ? node : { ...node, position: { x: x + count++ * PITCH.x, y: y + height + 80 } },
  );
  const groups = placedGroups(scenario.groups, nodes, (group) => !group.position);
  return { ...scenario, nodes, groups };
}

/**
 * Each goes around its nodes. One with none goes beside everything else.
 * @param {FlowGroup[]} groups
 * @param {FlowNode[]} nodes
 * @param {(group: FlowGroup) => boolean} isFree
 */
function placedGroups(groups, nodes, isFree) {
  const all = around(nodes.map(nodeBox));
  let y = all.y;
  return groups.map((group) => {
    if (!isFree(group)) return group;
    if (nodes.some(({ groupId }) => groupId === group.id)) return wrapped(group, nodes);
    const position = { x: all.x + all.width + 240, y };
    y += group.height + 24;
    return { ...group, position };
  });
}

/**
 * Push aside the nodes that would lie in a group that is not theirs.
 * @param {FlowGroup[]} groups
 * @param {FlowNode[]} nodes Changed in place.
 */
function clearGroups(groups, nodes) {
  for (const group of groups) {
    if (!nodes.some(({ groupId }) => groupId === group.id)) continue;
    const box = groupBox(wrapped(group, nodes));
    const strangers = nodes.filter(({ groupId }) => groupId !== group.id);
    for (const node of strangers.toSorted((a, b) => a.position.x - b.position.x)) {
      if (!overlap(box, nodeBox(node))) continue;
      const { x, y } = node.position;
      const side = x + NODE.width / 2 < box.x + box.width / 2 ? -1 : 1;
      const by = side > 0 ? box.x + box.width + 56 - x : box.x - 56 - NODE.width - x;
      for (const { position } of strangers) {
        if (position.y === y && (position.x - x) * side >= 0) position.x += by;
      }
    }
  }
}

/** @param {Scenario} scenario */
function ranked(scenario) {
  const byId = new Map(scenario.nodes.map((node) => [node.id, node]));
  /** @type {Map<string, string[]>} */
  const parents = new Map();
  const onPath = new Set();
  const visit = (/** @type {string} */ id) => {
    if (parents.has(id)) return;
    parents.set(id, []);
    onPath.add(id);
    for (const { target } of edgesFrom(scenario, id)) {
      if (onPath.has(target)) continue;
      visit(target);
      parents.get(target)?.push(id);
    }
    onPath.delete(id);
  };
  for (const node of [startOf(scenario), ...scenario.nodes]) if (node) visit(node.id);
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {(id: string) => number} */
  const depthOf = (id) => {
    const depth = depths.get(id) ?? Math.max(-1, ...(parents.get(id) ?? []).map(depthOf)) + 1;
    depths.set(id, depth);
    return depth;
  };
  /** @type {FlowNode[][]} */
  const rows = [];
  for (const node of [...parents.keys()].flatMap((id) => byId.get(id) ?? [])) {
    rows[depthOf(node.id)] = [...(rows[depthOf(node.id)] ?? []), node];
  }
  return { rows, parents };
}

/** @param {number[]} values */
function mean(values) {
  return values.reduce((total, value) => total + value, 0) / (values.length || 1);
}
