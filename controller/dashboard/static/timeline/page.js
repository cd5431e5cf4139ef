import { h, valueFrom } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { changeParams, currentRoute } from "../lib/route.js";
import { button, callout, emptyState, errorText, pageHead, select } from "../lib/widgets.js";
import { onUpdate, store } from "../stack/store.js";
import { Feed } from "./feed.js";
import { Rows } from "./rows.js";
import { confirmUndo } from "./undo.js";
import { dayName } from "./wording.js";

const SHOWN = [
  ["all", "Everything"],
  ["changes", "Changes to the files"],
  ["events", "Events"],
  ["problems", "Problems"],
];

/** @returns {Page} */
export function timelinePage() {
  const rows = new Rows();
  let feed = new Feed(filter());
  let shown = feed; // the last that has answered, so that typing a filter does not flicker
  let seen = `${store.connection} ${store.stack?.revision}`;

  const stopListening = onUpdate((events) => {
    const now = `${store.connection} ${store.stack?.revision}`;
    if (store.connection === "live" && (events.length || now !== seen)) feed.refresh();
    seen = now;
  });

  const render = () => {
    const { show, text } = filter();
    if (show !== feed.filter.show || text !== feed.filter.text) {
      feed.close();
      feed = new Feed({ show, text });
    }
    if (feed.entries) shown = feed;
    return [
      pageHead(
        "Timeline",
        "Every change to the state files, and what the stack did.",
        button("Undo last change", () => confirmUndo(null), { icon: "undo" }),
      ),
      h(
        "div.timeline-filters",
        null,
        h("input", {
          type: "search",
          value: text,
          placeholder: "Service, message or hash",
          "aria-label": "Filter the timeline",
          oninput: (/** @type {Event} */ event) => changeParams({ text: valueFrom(event) }, true),
        }),
        select(show, SHOWN, (chosen) => changeParams({ show: chosen === "all" ? null : chosen }), {
          "aria-label": "Show",
        }),
      ),
      feed.error && store.connection === "live" && callout("bad", errorText(feed.error)),
      shown.warnings.map((warning) => callout("warn", warning)),
      days(shown, rows),
      shown.older &&
        button("Show older", () => feed.loadOlder(), {
          class: "timeline-older",
          "aria-busy": feed.loadingOlder,
        }),
    ];
  };
  const leave = () => {
    stopListening();
    feed.close();
  };
  return { render, leave };
}

function filter() {
  const { params } = currentRoute();
  const show = SHOWN.find(([value]) => value === params.get("show"))?.[0] ?? "all";
  return { show, text: params.get("text") ?? "" };
}

/**
 * @param {Feed} feed
 * @param {Rows} rows
 */
function days({ entries, head, older }, rows) {
  if (!entries) return null;
  if (!entries.length) {
    const advice = older ? "Older entries may." : "Try other words, or show everything.";
    return h("div.card", null, emptyState("timeline", "Nothing here matches", advice));
  }
  return [...Map.groupBy(entries, ({ ts }) => day(ts))].map(([key, ofDay]) =>
    h(
      "section.timeline-day",
      { key },
      h("h2", null, dayName(ofDay[0]?.ts ?? 0)),
      h(
        "ol.card",
        null,
        ofDay.map((entry) => rows.view(entry, head)),
      ),
    ),
  );
}
