// The way that each edge takes. One that goes back, or would cross a node, goes round in a lane.

import { centredOn, centreOf, holds, overlap, rounded } from "../canvas/geometry.js";
import { NODE, nodeBox } from "./graph.js";

const CLEARANCE = 22;
const SAMPLES = Array.from({ length: 23 }, (_, index) => (index + 1) / 24);

/**
 * @typedef {{ edge: FlowEdge, path: string, arrow: string, label: Box }} Route
 * @typedef {{ edge: FlowEdge, from: Box, to: Box, way: "down" | "across" | "round", lane: number }} Plan
 */

/**
 * @param {Scenario} scenario
 * @returns {Route[]} In the order of its edges.
 */
export function routesOf({ nodes, edges }) {
  const boxes = new Map(nodes.map((node) => [node.id, nodeBox(node)]));
  const obstacles = [...boxes.values()];
  const plans = edges.flatMap((edge) => {
    const [from, to] = [boxes.get(edge.source), boxes.get(edge.target)];
    return from && to ? [{ edge, from, to, way: wayBetween(from, to, obstacles), lane: 0 }] : [];
  });
  const span = (/** @type {Plan} */ plan) => Math.abs(plan.from.y - plan.to.y);
  // Short loops first, so that long ones go round them.
  for (const plan of plans.filter(({ way }) => way === "round").sort((a, b) => span(a) - span(b))) {
    plan.lane = claimLane(plan, obstacles);
  }
  const taken = [...boxes.values()];
  return plans.map((plan) => {
    const { path, at, end, heading } = trace(plan, plans);
    const spots = [0.5, 0.66, 0.34, 0.78, 0.22].map((t) => labelBox(plan.edge, at(t)));
    const label = spots.find((spot) => !taken.some((box) => overlap(box, spot))) ?? spots[0];
    taken.push(label);
    return { edge: plan.edge, path, arrow: arrowHead(end, heading), label };
  });
}

/**
 * @param {Point} from
 * @param {Point} to
 * @param {boolean} [across] It leaves and arrives level, and not upright.
 */
export function curve(from, to, across = false) {
  const reach = across ? (to.x - from.x) / 2 : Math.max(24, Math.abs(to.y - from.y) / 2);
  const [dx, dy] = across ? [reach, 0] : [0, reach];
  const [a, b] = [
    { x: from.x + dx, y: from.y + dy },
    { x: to.x - dx, y: to.y - dy },
  ];
  const at = (/** @type {number} */ t) => {
    const mix = (/** @type {"x" | "y"} */ axis) =>
      (1 - t) ** 3 * from[axis] +
      3 * (1 - t) * t * ((1 - t) * a[axis] + t * b[axis]) +
      t ** 3 * to[axis];
    return { x: mix("x"), y: mix("y") };
  };
  return { path: `M${from.x} ${from.y}C${a.x} ${a.y} ${b.x} ${b.y} ${to.x} ${to.y}`, at };
}

/**
 * @param {Box} from
 * @param {Box} to
 * @param {Box[]} boxes
 * @returns {Plan["way"]}
 */
function wayBetween(from, to, boxes) {
  const others = boxes.filter((box) => box !== from && box !== to);
  const isClear = (/** @type {ReturnType<typeof curve>} */ { at }) =>
    SAMPLES.map(at).every((point) => !others.some((box) => holds(box, point)));
  if (to.y >= from.y + from.height + 24) {
    return isClear(curve(port(from, 1), port(to, 0))) ? "down" : "round";
  }
  const apart = Math.abs(to.x - from.x) >= NODE.width + 32;
  const level = from.y - to.y < 2 * NODE.height || to.x > from.x + 1.5 * NODE.width;
  return apart && level && isClear(curve(side(from, to), side(to, from), true))
    ? "across"
    : "round";
}

/**
 * The nearest upright strip, to the left or right, that nothing is in. It then is an obstacle.
 * @param {Plan} plan
 * @param {Box[]} obstacles
 */
function claimLane({ edge, from, to }, obstacles) {
  const ends = [from.y + from.height + CLEARANCE, to.y - CLEARANCE];
  const [y, bottom] = [Math.min(...ends), Math.max(...ends)];
  const width = labelBox(edge, from).width + 2 * 14;
  const middle = (centreOf(from).x + centreOf(to).x) / 2;
  const [right, left] = [1, -1].map((direction) => {
    const strip = { x: middle - width / 2, y, width, height: bottom - y };
    for (;;) {
      const hit = obstacles.find((box) => overlap(box, strip));
      if (!hit) return strip;
      strip.x = direction > 0 ? hit.x + hit.width + 1 : hit.x - width - 1;
    }
  });
  const detour = (/** @type {Box} */ strip) => Math.abs(centreOf(strip).x - middle);
  const chosen = detour(left) < detour(right) - 1 ? left : right;
  obstacles.push(chosen);
  return centreOf(chosen).x;
}

/**
 * @param {Plan} plan
 * @param {Plan[]} plans
 */
function trace(plan, plans) {
  const { from, to, way, lane } = plan;
  if (way === "across") {
    const twins = plans.filter(
      (other) =>
        other.way === way && [from, to].every((box) => box === other.from || box === other.to),
    );
    const shift = fanned(twins.indexOf(plan), twins.length, 28, NODE.height);
    const end = side(to, from, shift);
    const heading = { x: Math.sign(to.x - from.x), y: 0 };
    return { ...curve(side(from, to, shift), end, true), end, heading };
  }
  const [start, end] = [ownPort(plan, plans, "from"), ownPort(plan, plans, "to")];
  const heading = { x: 0, y: 1 };
  if (way === "down") return { ...curve(start, end), end, heading };
  const [low, high] = [start.y + CLEARANCE, end.y - CLEARANCE];
  const corners = [
    [start.x, low],
    [lane, low],
    [lane, high],
    [end.x, high],
  ];
  const path = rounded([start, ...corners.map(([x, y]) => ({ x, y })), end]);
  const at = (/** @type {number} */ t) => ({ x: lane, y: low + (high - low) * t });
  return { path, at, end, heading };
}

/**
 * Edges share out a node's top or bottom in the order that keeps them from crossing.
 * @param {Plan} plan
 * @param {Plan[]} plans
 * @param {"from" | "to"} end
 */
function ownPort(plan, plans, end) {
  const box = plan[end];
  const pull = (/** @type {Plan} */ each) =>
    each.way === "round"
      ? 1e9 / (each.lane - centreOf(box).x || 1) // outermost, and the nearest lane most so
      : each[end === "from" ? "to" : "from"].x - box.x;
  const sharing = plans
    .filter((each) => each.way !== "across" && each[end] === box)
    .sort((a, b) => pull(a) - pull(b));
  // The direct ones stay in the middle, so that a straight line stays straight.
  const direct = sharing.filter(({ way }) => way === "down");
  const first = direct.length ? sharing.indexOf(direct[0]) : 0;
  const step = Math.min(28, NODE.width / 2 / sharing.length);
  const shift = fanned(sharing.indexOf(plan) - first, direct.length || sharing.length, step);
  return port(box, end === "from" ? 1 : 0, shift);
}

/**
 * @param {number} index
 * @param {number} count
 * @param {number} step
 * @param {number} [room]
 */
function fanned(index, count, step, room = Number.POSITIVE_INFINITY) {
  return (index - (count - 1) / 2) * Math.min(step, room / count);
}

/**
 * @param {Box} box
 * @param {0 | 1} down The top or the bottom.
 */
function port(box, down, shift = 0) {
  return { x: box.x + box.width / 2 + shift, y: box.y + box.height * down };
}

/**
 * @param {Box} box
 * @param {Box} facing
 */
function side(box, facing, shift = 0) {
  return { x: box.x + (facing.x > box.x ? box.width : 0), y: box.y + box.height / 2 + shift };
}

/**
 * About the room that its description takes.
 * @param {FlowEdge} edge
 * @param {Point} centre
 */
function labelBox({ description }, centre) {
  const length = description.length * 6.6 + 20;
  return centredOn(centre, Math.min(160, length), length > 160 ? 38 : 22);
}

/**
 * @param {Point} tip
 * @param {Point} heading
 */
function arrowHead(tip, { x, y }) {
  return `M${tip.x} ${tip.y}l${-8 * x - 4.5 * y} ${-8 * y - 4.5 * x}l${9 * y} ${9 * x}z`;
}
