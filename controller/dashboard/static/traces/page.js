// The list of traces, and the way to one of them or to the map.

import { h } from "../lib/dom.js";
import { count, elapsed, moment } from "../lib/format.js";
import { redraw } from "../lib/redraw.js";
import { changeParams, currentRoute, href } from "../lib/route.js";
import { code, emptyState, pageHead, select, table } from "../lib/widgets.js";
import { store } from "../stack/store.js";
import { serviceMap } from "./map.js";
import { Polled } from "./polled.js";
import { outcome, serviceName, TraceView } from "./waterfall.js";

const LISTED = 100;
const SHOWN = [
  ["", "Latest"],
  ["errors", "Failed"],
  ["slowest", "Slowest"],
];

/** @returns {Page} */
export function tracesPage() {
  /** @type {Polled<Api.TraceList>} */
  const list = new Polled();
  /** @type {Polled<Api.ServiceMap>} */
  const map = new Polled();
  /** @type {TraceView | null} */
  let open = null;
  /** @type {Api.TraceList | null} What stays drawn, so that no row moves from under the pointer. */
  let held = null;

  const hold = (/** @type {boolean} */ pointing) => () => {
    held = pointing ? list.value : null;
    redraw();
  };

  /** @param {URLSearchParams} params */
  function listView(params) {
    const [service, show] = [params.get("service") ?? "", params.get("show") ?? ""];
    const query = {
      limit: `${LISTED}`,
      errors: `${show === "errors"}`,
      slowest: `${show === "slowest"}`,
    };
    list.follow(`/traces?${new URLSearchParams({ ...query, ...(service && { service }) })}`);
    if (!list.value?.traces.length) held = null;
    const traces = (held ?? list.value)?.traces;
    const labels = store.rows.filter((row) => row.telemetry).map((row) => row.label);
    const services = [...new Set([...labels, service])].filter(Boolean).map((label) => [label]);
    return [
      pageHead(
        "Traces",
        held
          ? "The list stands still while you point at it."
          : "Each request, through every service.",
        select(
          service,
          [["", "All services"], ...services],
          (chosen) => changeParams({ service: chosen }),
          { "aria-label": "Service" },
        ),
        select(show, SHOWN, (chosen) => changeParams({ show: chosen }), { "aria-label": "Show" }),
        h("a.button", { href: href("traces", { view: "map" }) }, "Map"),
      ),
      list.problems(),
      traces?.length
        ? h(
            "div.card.traces",
            { onpointerenter: hold(true), onpointerleave: hold(false) },
            table(
              "Traces",
              ["Request", "Status", "Services", "Took", "Spans", "Time"],
              traces.map(traceRow),
            ),
          )
        : traces && h("div.card", null, nothing(Boolean(service || show), labels.length > 0)),
    ];
  }

  function mapView() {
    map.follow("/service-map");
    const summary = map.value && `Who called whom in the latest ${count(map.value.traces)} traces.`;
    return [
      pageHead("Map", summary, h("a.button", { href: href("traces") }, "All traces")),
      map.problems(),
      map.value && serviceMap(map.value.edges),
    ];
  }

  const render = () => {
    const { params } = currentRoute();
    const [id, isMap] = [params.get("id"), params.get("view") === "map"];
    if (open?.id !== id) {
      open?.close();
      open = id ? new TraceView(id) : null;
    }
    if (open || isMap) list.stop();
    if (open || !isMap) map.stop();
    return open ? open.render(params) : isMap ? mapView() : listView(params);
  };
  const leave = () => {
    list.stop();
    map.stop();
    open?.close();
  };
  return { render, leave };
}

/** @param {Api.TraceSummary} trace */
function traceRow(trace) {
  return h(
    "tr",
    { key: trace.id },
    h(
      "th",
      { scope: "row" },
      h("a.trace-name", { href: href("traces", { id: trace.id }) }, trace.name || "(no name)"),
      trace.failed && h("div.detail.reason.tone-bad", null, `${trace.failedIn}: ${trace.error}`),
    ),
    h("td", null, outcome(trace)),
    h("td", null, h("div.trace-services", null, trace.services.map(serviceName))),
    h("td", null, elapsed(trace.durationUs)),
    h("td", null, count(trace.spanCount)),
    h("td", null, moment(trace.startUs / 1000)),
  );
}

/**
 * @param {boolean} filtered
 * @param {boolean} enabled
 */
function nothing(filtered, enabled) {
  if (filtered)
    return emptyState("search", "No trace matches", "New ones that do will show up here.");
  const advice = enabled
    ? "Send a request to a service's hostname, or have its OpenTelemetry SDK send a span."
    : ["Turn telemetry on, and restart: ", code("runeya service set NAME telemetry=true")];
  return emptyState("traces", "No traces yet", advice);
}
