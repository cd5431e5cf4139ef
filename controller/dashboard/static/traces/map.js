// Who calls whom: a graph, and the same calls as a table.

import { h } from "../lib/dom.js";
import { count, elapsed } from "../lib/format.js";
import { href } from "../lib/route.js";
import { emptyState, table } from "../lib/widgets.js";
import { edgePath } from "../overview/graph.js";
import { layOut, NODE } from "../overview/graph-layout.js";
import { store } from "../stack/store.js";

const OUTSIDE = "outside the stack";

/** @param {Api.ServiceCalls[]} edges */
export function serviceMap(edges) {
  if (!edges.length) {
    const advice = "They show once a trace enters a service, or passes from one to another.";
    return h("div.card", null, emptyState("traces", "No calls yet", advice));
  }
  const rows = edges.map(({ caller, callee, calls, errors, medianUs }) =>
    h(
      "tr",
      { key: `${caller}>${callee}` },
      h("th", { scope: "row" }, `${caller ?? OUTSIDE} → ${callee}`),
      h("td", null, count(calls)),
      h("td", null, count(errors)),
      h("td", null, h("span", { class: errors ? "tone-bad" : null }, rate(errors, calls))),
      h("td", null, elapsed(medianUs)),
    ),
  );
  return [
    h("div.card", null, graph(edges)),
    h(
      "div.card.calls",
      null,
      table("Calls", ["Call", "Calls", "Errors", "Error rate", "Median"], rows),
    ),
  ];
}

/**
 * Never round a failure down to 0%, or a success up to 100%.
 * @param {number} errors
 * @param {number} calls
 */
function rate(errors, calls) {
  const percent = (100 * errors) / calls;
  if (errors && percent < 1) return "<1%";
  return errors < calls && percent > 99 ? ">99%" : `${Math.round(percent)}%`;
}

/** @param {Api.ServiceCalls[]} edges */
function graph(edges) {
  /** @type {Map<string, string[]>} The layout takes no cycle, so a call back is in the table alone. */
  const callers = new Map();
  /** @type {(name: string, seen?: Set<string>) => Set<string>} */
  const upstream = (name, seen = new Set()) => {
    seen.add(name);
    for (const each of callers.get(name) ?? []) if (!seen.has(each)) upstream(each, seen);
    return seen;
  };
  for (const { caller, callee } of edges) {
    const from = caller ?? OUTSIDE;
    for (const name of [from, callee]) callers.set(name, callers.get(name) ?? []);
    if (!upstream(from).has(callee)) callers.get(callee)?.push(from);
  }
  const layout = layOut(
    [...callers].map(([id, dependsOn]) => /** @type {Row} */ ({ id, dependsOn })),
  );
  const size = { width: `${layout.width}px`, height: `${layout.height}px` };
  const paths = layout.edges.map(({ from, to, slots }) => {
    const calls = edges.find(
      (each) => (each.caller ?? OUTSIDE) === from.id && each.callee === to.id,
    );
    return h(calls?.errors ? "path.edge.edge-broken" : "path.edge", { d: edgePath(slots) });
  });
  const nodes = layout.nodes.map(({ row, x, y }) => node(row?.id ?? "", x, y, edges));
  return h(
    "div.graph",
    null,
    h(
      "div.graph-canvas",
      { style: size },
      h("svg", { style: size, "aria-hidden": true }, paths),
      nodes,
    ),
  );
}

/**
 * @param {string} name
 * @param {number} x
 * @param {number} y
 * @param {Api.ServiceCalls[]} edges
 */
function node(name, x, y, edges) {
  const taken = edges.filter((edge) => edge.callee === name);
  const total = (/** @type {"calls" | "errors"} */ key) =>
    taken.reduce((sum, edge) => sum + edge[key], 0);
  const [calls, errors] = [total("calls"), total("errors")];
  const traced = store.rows.some((row) => row.label === name && row.telemetry);
  const place = { left: `${x}px`, top: `${y - NODE.height / 2}px` };
  return h(
    traced ? "a.node" : "div.node",
    {
      key: name,
      class: errors ? "node-bad" : null,
      href: traced ? href("traces", { service: name, show: errors ? "errors" : null }) : null,
      style: { ...place, width: `${NODE.width}px`, height: `${NODE.height}px` },
    },
    h("strong", null, name),
    calls > 0 &&
      h(
        "span.detail",
        { class: errors ? "tone-bad" : null },
        `${rate(errors, calls)} of ${count(calls)} failed`,
      ),
  );
}
