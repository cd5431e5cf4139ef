import { h } from "../lib/dom.js";
import { href } from "../lib/route.js";
import { badge, stageOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { layOut, NODE } from "./graph-layout.js";

/** @type {{ shape: string, layout: ReturnType<typeof layOut> } | null} */
let cached = null;

/**
 * Null when nothing depends on anything.
 * @param {Row[]} rows
 */
export function dependencyGraph(rows) {
  const shape = rows.map((row) => `${row.id}<${row.dependsOn}`).join();
  if (cached?.shape !== shape) cached = { shape, layout: layOut(rows) };
  const { nodes, edges, width, height } = cached.layout;
  if (!edges.length) return null;
  const size = { width: `${width}px`, height: `${height}px` };
  return h(
    "div.graph",
    null,
    h(
      "div.graph-canvas",
      { style: size },
      h("svg", { style: size, "aria-hidden": true }, edges.map(edge)),
      nodes.map(({ row, x, y }) => row && node(current(row), x, y)),
    ),
  );
}

/** @param {Row} row As it was when the graph was laid out. */
function current(row) {
  return store.byId.get(row.id) ?? row;
}

/** @param {import("./graph-layout.js").Slot[]} slots */
export function edgePath(slots) {
  const [first, ...rest] = slots;
  if (!first) return null;
  let [x, y] = [first.x + NODE.width, first.y];
  let d = `M${x} ${y}`;
  for (const slot of rest) {
    const middle = (x + slot.x) / 2;
    d += `C${middle} ${y} ${middle} ${slot.y} ${slot.x - 8} ${slot.y}`;
    d += slot.row ? "h6m-4-4l4 4-4 4" : `H${slot.x + NODE.width}`;
    [x, y] = [slot.x + NODE.width, slot.y];
  }
  return d;
}

/** @param {ReturnType<typeof layOut>["edges"][number]} described */
function edge({ from, to, slots }) {
  const source = current(from);
  const look = stageOf(source).tone === "bad" ? "broken" : source.ready ? "met" : "unmet";
  return h(`path.edge.edge-${look}`, { key: `${from.id}>${to.id}`, d: edgePath(slots) });
}

/**
 * @param {Row} row
 * @param {number} x
 * @param {number} y
 */
function node(row, x, y) {
  const stage = stageOf(row);
  const needs = row.dependsOn.map((id) => store.byId.get(id)?.label).filter(Boolean);
  const place = { left: `${x}px`, top: `${y - NODE.height / 2}px` };
  return h(
    `a.node.node-${stage.tone}`,
    {
      key: row.id,
      href: href("logs", { service: row.label }),
      title: row.reason,
      style: { ...place, width: `${NODE.width}px`, height: `${NODE.height}px` },
    },
    h("strong", null, row.label),
    badge(stage),
    needs.length > 0 && h("span.unseen", null, `, needs ${needs.join(", ")}`),
  );
}
