// One row of a log.

import { askAbout } from "../chat/actions.js";
import { attachLines } from "../chat/attachments.js";
import { h } from "../lib/dom.js";
import { count, plural, preciseClock } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { copy } from "../lib/overlays.js";
import { currentRoute, go, href } from "../lib/route.js";
import { button, iconButton } from "../lib/widgets.js";
import { hueOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { areTelling, fieldsInBrief, fieldTree, isJson } from "./fields.js";
import { textOf } from "./records.js";
import { richText } from "./rich-text.js";

/** @typedef {import("./records.js").LogRecord} LogRecord */
/**
 * @typedef {object} RowState
 * @property {boolean} open
 * @property {boolean} chosen
 * @property {boolean} hovered
 * @property {import("./rich-text.js").Finder} find
 * @property {() => void} toggle
 */

const LONGEST_CLOSED = 1200;
const MOST_TRACE_LINES = 500;
const NO_TRACE = /^(0+|72756e6579612d6865616c7468636865)$/; // the second is of health checks
// A trace's id follows its name, or comes before a span's id, as in a traceparent or in Spring.
const TRACE_ID =
  /trace(?:[-_. ]?id)?\W{1,6}(?:0x|1-)?((?:[\da-f]-?){31}[\da-f])\b|\b([\da-f]{32})[-,][\da-f]{16}\b/i;

/** @param {Line} line */
const placeOf = (line) => ({ line: `${line.id}:${line.seq}` });

/** What can be done with a row, by key. @type {Record<string, (record: LogRecord) => void>} */
export const ROW_ACTIONS = {
  a: ({ line }) => askAbout({ service: line.id, seq: line.seq }, "What does this line mean?"),
  c: (record) => copy(textOf(record), record.rest.length ? "the lines" : "the line"),
  p: ({ line }) => {
    const link = href("logs", { ...placeOf(line), at: null }, currentRoute().params);
    copy(`${location.origin}/${link}`, "a link to the line");
  },
  t: (record) => attachLines(`${record.line.service}.log`, textOf(record)),
  x: ({ line }) => {
    const { params } = currentRoute();
    const kept = { service: params.getAll("service"), split: params.get("split") };
    go(href("logs", { ...kept, ...placeOf(line) }));
  },
};

/** @param {LogRecord} record */
export function canOpen({ line, rest }) {
  return rest.length > 0 || areTelling(line.fields) || line.text.length > LONGEST_CLOSED;
}

/**
 * @param {LogRecord} record
 * @param {RowState} state
 */
export function lineRow(record, { open, chosen, hovered, find, toggle }) {
  const { line, rest } = record;
  const looks = [
    `level-${line.level}`,
    `stream-${line.stream}`,
    chosen && "chosen",
    open && "open",
  ];
  const opener = { "aria-expanded": open, tabindex: -1, class: "opener" };
  return h(
    "div.log-line",
    { class: looks.filter(Boolean).join(" "), "aria-current": chosen ? true : null },
    h("time", { title: new Date(line.ts).toString() }, preciseClock(line.ts)),
    h(
      "span.source",
      { style: hueOf(line.id), title: `${line.service}, ${line.stream}` },
      line.service,
    ),
    h("span.level", null, !statesItsLevel(line) && line.level),
    canOpen(record) ? iconButton("chevron", "Details", toggle, opener) : h("span.opener"),
    h(
      "div.text",
      null,
      h(
        "div.message",
        null,
        message(line, find, open),
        traceLink(line),
        !open && rest.length > 0 && folded(rest, toggle),
      ),
      open && details(record, find),
    ),
    (chosen || hovered) && tools(record),
  );
}

/** @param {Line} line */
function traceLink(line) {
  if (!store.byId.get(line.id)?.telemetry) return null;
  const found = TRACE_ID.exec(line.text);
  const id = (found?.[1] ?? found?.[2])?.replaceAll("-", "").toLowerCase();
  const link = { href: href("traces", { id }), tabindex: -1 };
  return id && !NO_TRACE.test(id) && h("a.to-trace.tag.tone-info", link, "trace");
}

/** @param {Line} line */
function statesItsLevel(line) {
  const word = new RegExp(`\\b${line.level}(ing)?\\b`, "i");
  return !isJson(line) && word.test(line.text.slice(0, 60));
}

/**
 * @param {Line} line
 * @param {import("./rich-text.js").Finder} find
 * @param {boolean} open
 */
function message(line, find, open) {
  if (line.fields && isJson(line)) return fieldsInBrief(line.fields, find);
  const more = (line.length ?? 0) - line.text.length;
  return [
    richText(line.ansi ?? line.text, find, open ? undefined : LONGEST_CLOSED),
    open &&
      more > 0 &&
      h("span.aside", null, ` A download has its other ${count(more)} characters.`),
    line.partial && h("span.aside", { title: "This line had no newline yet" }, " …"),
  ];
}

/**
 * @param {Line[]} rest
 * @param {() => void} toggle
 */
function folded(rest, toggle) {
  // Python says what went wrong last, and Java's last "Caused by" is the root of it.
  const telling = rest.findLast(({ text }) =>
    /^(Caused by: |[\w.$]*(Error|Exception)\b)/.test(text),
  );
  return [
    " ",
    h(
      "button.fold",
      { type: "button", tabindex: -1, onclick: toggle },
      `+${plural(rest.length, "line")}`,
    ),
    telling &&
      h(
        "span.telling",
        null,
        " ",
        richText(telling.text, () => [], 200),
      ),
  ];
}

/**
 * @param {LogRecord} record
 * @param {import("./rich-text.js").Finder} find
 */
function details({ line, rest }, find) {
  const unlisted = rest.length - MOST_TRACE_LINES;
  return [
    rest.length > 0 &&
      h(
        "div.trace",
        { tabindex: 0 },
        rest
          .slice(0, MOST_TRACE_LINES)
          .map((each) => h("div", null, richText(each.ansi ?? each.text, find), "\n")),
        unlisted > 0 &&
          h("div.aside", null, `Copy it to see its other ${plural(unlisted, "line")}.`),
      ),
    line.fields && areTelling(line.fields) && fieldTree(line.fields, find),
  ];
}

/** @param {LogRecord} record */
function tools(record) {
  const act = (/** @type {string} */ key) => () => ROW_ACTIONS[key]?.(record);
  return h(
    "div.row-tools",
    null,
    iconButton("sparkle", "Ask about this (a)", act("a")),
    iconButton("attach", "Attach for the AI (t)", act("t")),
    iconButton("copy", "Copy (c)", act("c")),
    iconButton("link", "Copy a link (p)", act("p")),
    iconButton("context", "See in context (x)", act("x")),
  );
}

/**
 * @param {Line} gap
 * @param {import("./feed.js").Feed} feed
 * @param {boolean} filtered
 */
export function gapRow(gap, feed, filtered) {
  const lines = plural(gap.skipped ?? 0, "line");
  /** @type {(label: string, name: "up" | "down", end: "first" | "last") => VNode} */
  const load = (label, name, end) => {
    const act = () => {
      feed.pause();
      feed.loadGap(gap, end);
    };
    return button(label, act, { icon: name, class: "small", disabled: feed.isLoading(gap) });
  };
  return h(
    "div.log-gap",
    null,
    icon("more"),
    h("span", null, `${lines} of ${gap.service} ${filtered ? "not searched" : "skipped"}`),
    load("Load the first", "down", "first"),
    load("Load the last", "up", "last"),
  );
}
