// The filters, which live in the URL, and the bar that edits them.

import { openForm } from "../editing/form.js";
import { h, valueFrom } from "../lib/dom.js";
import { clock, day, moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { changeParams } from "../lib/route.js";
import { iconButton, select } from "../lib/widgets.js";

const TYPING_MS = 250;
const LEVELS = [
  ["", "All levels"],
  ["debug", "Debug and up"],
  ["info", "Info and up"],
  ["warn", "Warnings and up"],
  ["error", "Errors"],
];
const SPANS = [
  ["", "All time"],
  ["5m", "Last 5 minutes"],
  ["15m", "Last 15 minutes"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
];
export const NO_FILTERS = Object.fromEntries(
  ["q", "level", "where", "since", "until", "from", "stream", "trace"].map((name) => [name, null]),
);

/**
 * @param {URLSearchParams} params
 * @returns {Omit<Search, "service">}
 */
export function searchFrom(params) {
  const value = (/** @type {string} */ name) => params.get(name) || undefined;
  const [text, regex] = [value("q"), params.has("regex")];
  const pairs = !regex && text && pairPattern(text);
  return {
    [regex || pairs ? "grep" : "text"]: pairs || text,
    ignoreCase: !params.has("case"),
    level: value("level"),
    stream: params.getAll("stream"),
    where: params.getAll("where"),
    since: value("since"),
    until: value("until"),
    raw: params.has("raw"),
    trace: value("trace"),
  };
}

/**
 * A row shows {"status": 503} as status=503, so a search for that finds either spelling.
 * @param {string} text
 */
function pairPattern(text) {
  if (!/\w=/.test(text)) return null;
  return text
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/ (?=[^ =]*\w=)/g, '(?: |.*")')
    .replace(/(?<=\w)=/g, '(?:=|": ?"?)');
}

/**
 * Any new filter starts again from the newest lines.
 * @param {import("../lib/route.js").Params} changes
 * @param {boolean} [replace]
 */
export function filter(changes, replace = false) {
  changeParams({ ...changes, at: null, line: null }, replace);
}

export class FilterBar {
  /** @type {string | null} What is typed but not yet in the URL. */
  #typed = null;
  #timer = 0;

  dispose() {
    clearTimeout(this.#timer);
  }

  /** @param {URLSearchParams} params */
  view(params) {
    const level = params.get("level") ?? "";
    const levels = LEVELS.some(([each]) => each === level) ? LEVELS : [...LEVELS, [level]];
    return [
      h(
        "div.search-box",
        null,
        icon("search"),
        h("input", {
          id: "log-search",
          type: "text",
          "aria-label": "Search the logs",
          placeholder: "Search all history",
          autocomplete: "off",
          spellcheck: "false",
          value: this.#typed ?? params.get("q") ?? "",
          oninput: (/** @type {Event} */ event) => this.#type(valueFrom(event)),
        }),
        toggle(params, "case", "Aa", "Match case"),
        toggle(params, "regex", ".*", "Regular expression"),
      ),
      h("input.where-box", {
        type: "text",
        "aria-label": "Filter by a field",
        title: "A field and a value, then Enter. Also != > >= < <= and ~",
        placeholder: "status>=500",
        autocomplete: "off",
        spellcheck: "false",
        onkeydown: (/** @type {KeyboardEvent} */ event) => addCondition(event, params),
      }),
      select(level, levels, (chosen) => filter({ level: chosen }), { "aria-label": "Level" }),
      timeSelect(params),
    ];
  }

  /** @param {string} text */
  #type(text) {
    this.#typed = text;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#typed = null;
      filter({ q: text }, true);
    }, TYPING_MS);
  }
}

/**
 * The filters that no control shows, each with a way to remove it.
 * @param {URLSearchParams} params
 */
export function filterChips(params) {
  /** @type {(text: string, without: import("../lib/route.js").Params) => VNode} */
  const chip = (text, without) =>
    h(
      "span.chip",
      { key: text },
      text,
      iconButton("close", `Remove ${text}`, () => filter(without)),
    );
  const conditions = params.getAll("where");
  const chips = [
    ...conditions.map((each) =>
      chip(each, { where: conditions.filter((other) => other !== each) }),
    ),
    params.has("from") && chip("since it was last started", { from: null }),
    params.has("stream") && chip(params.getAll("stream").join(", "), { stream: null }),
    params.has("trace") && chip(`trace ${params.get("trace")}`, { trace: null }),
    params.has("raw") && chip("before parsers", { raw: null }),
  ].filter(Boolean);
  return chips.length > 0 && h("div.chips", null, chips);
}

/**
 * @param {URLSearchParams} params
 * @param {string} name
 * @param {string} sign
 * @param {string} label
 */
function toggle(params, name, sign, label) {
  const on = params.has(name);
  const onclick = () => filter({ [name]: on ? null : "1" });
  return h(
    "button.icon-button.sign",
    { key: name, type: "button", "aria-pressed": on, "aria-label": label, title: label, onclick },
    h("span", { "aria-hidden": true }, sign),
  );
}

/**
 * @param {KeyboardEvent} event
 * @param {URLSearchParams} params
 */
function addCondition(event, params) {
  const input = /** @type {HTMLInputElement} */ (event.target);
  if (event.key !== "Enter" || !input.value.trim()) return;
  filter({ where: [...new Set([...params.getAll("where"), input.value.trim()])] });
  input.value = "";
}

/** @param {URLSearchParams} params */
function timeSelect(params) {
  const [since, until] = [params.get("since") ?? "", params.get("until") ?? ""];
  const said = (/** @type {string} */ value) => (Number(value) ? moment(Number(value)) : value);
  const preset = !until && SPANS.some(([each]) => each === since);
  const own = preset ? [] : [["own", `${said(since) || "start"} to ${said(until) || "now"}`]];
  const choose = (/** @type {string} */ chosen) =>
    chosen === "choose" ? chooseRange(since, until) : filter({ since: chosen, until: null });
  const options = [...SPANS, ...own, ["choose", "Choose a range…"]];
  return select(preset ? since : "own", options, choose, { "aria-label": "Time" });
}

/**
 * @param {string} since
 * @param {string} until
 */
function chooseRange(since, until) {
  const local = (/** @type {string} */ ms) =>
    Number(ms) ? `${day(Number(ms))}T${clock(Number(ms))}` : "";
  /** @type {(value: string, extra: number) => string | null} */
  const epoch = (value, extra) => (value ? String(Date.parse(value) + extra) : null);
  openForm({
    title: "Time range",
    action: "Apply",
    fields: [
      { name: "since", label: "From", type: "datetime-local", half: true },
      { name: "until", label: "To", type: "datetime-local", half: true },
    ],
    read: () => ({ since: local(since), until: local(until) }),
    save: async ({ values }) =>
      filter({ since: epoch(values.since, 0), until: epoch(values.until, 999) }),
  });
}
