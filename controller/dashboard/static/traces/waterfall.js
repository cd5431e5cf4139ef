// One trace: its spans as a waterfall, and the log lines that carry its id.

import { attachLines } from "../chat/attachments.js";
import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, elapsed, moment, plural, preciseClock } from "../lib/format.js";
import { copy } from "../lib/overlays.js";
import { changeParams, href } from "../lib/route.js";
import { button, callout, card, code, pageHead } from "../lib/widgets.js";
import { richText } from "../logs/rich-text.js";
import { hueOf } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { Polled } from "./polled.js";

const MOST_LINES = 100;
const SLACK_MS = 60_000;
const DEEPEST = 12;

export class TraceView {
  /** @type {Polled<Api.Trace>} */
  #trace = new Polled();
  /** @type {Polled<{ lines: Omit<Line, "id">[], next: string | null, unreachable: Record<string, string> }>} */
  #lines = new Polled();

  /** @param {string} id */
  constructor(id) {
    this.id = id;
    this.#trace.follow(path`/traces/${id}`);
  }

  close() {
    this.#trace.stop();
    this.#lines.stop();
  }

  /** @param {URLSearchParams} params */
  render(params) {
    const back = h("a.button", { href: href("traces") }, "All traces");
    const trace = this.#trace.value;
    if (!trace) return [pageHead("Trace", this.id, back), this.#trace.problems()];
    const { summary, spans } = trace;
    const chosen = params.get("span") ?? trace.failingSpan;
    const facts = [
      elapsed(summary.durationUs),
      plural(summary.spanCount, "span"),
      moment(summary.startUs / 1000),
    ];
    const ask = () =>
      attachLines(
        `trace-${summary.id.slice(0, 12)}.txt`,
        asText(trace, this.#lines.value?.lines ?? []),
      );
    const unlisted = summary.spanCount - spans.length;
    return [
      pageHead(
        summary.name || "Trace",
        [outcome(summary), ` ${facts.join(" · ")} · `, code(summary.id)],
        button("Ask about this", ask, { icon: "sparkle" }),
        button("Copy its id", () => copy(summary.id, "the trace's id"), { icon: "copy" }),
        back,
      ),
      this.#trace.problems(),
      summary.failed && callout("bad", `It failed in ${summary.failedIn}: ${summary.error}`),
      h(
        "ol.card.waterfall",
        { "aria-label": "Spans" },
        spans.map((span) => spanRow(span, summary, span.id === chosen)),
      ),
      unlisted > 0 && h("p.hint", null, `${count(unlisted)} later spans are not shown.`),
      this.#linesCard(summary),
    ];
  }

  /** @param {Api.TraceSummary} summary */
  #linesCard({ id, startUs, durationUs }) {
    const since = Math.max(1e12, Math.floor(startUs / 1000) - SLACK_MS);
    // Rounded up, so that a trace that grows does not start the search again at each span.
    const until = (Math.ceil((since + durationUs / 1000) / SLACK_MS) + 2) * SLACK_MS;
    this.#lines.follow(`/logs?trace=${id}&since=${since}&until=${until}&limit=${MOST_LINES}`);
    const page = this.#lines.value;
    return card(
      "Log lines",
      h("a.button.small", { href: href("logs", { trace: id }) }, "Open in Logs"),
      h(
        "div.card-body.trace-lines",
        null,
        this.#lines.problems("lines"),
        page?.next && h("p.hint", null, `These are the last ${MOST_LINES}.`),
        page?.lines.toReversed().map(lineLink),
        page?.lines.length === 0 &&
          h(
            "p.hint",
            null,
            "No line around that time carries this trace's id. Have your logger print it.",
          ),
      ),
    );
  }
}

/** @param {Api.TraceSummary} trace */
export function outcome({ status, failed }) {
  const tone = failed ? "bad" : (status ?? 0) >= 400 ? "warn" : "ok";
  return h(`span.tag.tone-${tone}`, null, status ?? (failed ? "error" : "ok"));
}

/** @param {string} label */
export function serviceName(label) {
  const row = store.rows.find((each) => each.label === label);
  return h("span.service-name", { style: hueOf(row?.id ?? "") }, label);
}

/**
 * @param {Api.Span} span
 * @param {Api.TraceSummary} trace
 * @param {boolean} open
 */
function spanRow(span, trace, open) {
  const share = (/** @type {number} */ us) => `${(100 * us) / Math.max(trace.durationUs, 1)}%`;
  const offset = span.startUs - trace.startUs;
  return h(
    "li",
    {
      key: span.id + span.serviceId,
      class: span.failed ? "span failed" : "span",
      style: hueOf(span.serviceId),
    },
    h(
      "button.span-row",
      {
        type: "button",
        "aria-expanded": open,
        onclick: () => changeParams({ span: open ? "none" : span.id }, true),
      },
      h(
        "span.span-title",
        { style: { "padding-left": `${14 * Math.min(span.depth, DEEPEST)}px` } },
        serviceName(span.service),
        h("span.reason", { title: span.name }, span.name),
        span.scope === "runeya.proxy" && h("span.tag", null, "proxy"),
        span.failed && h("span.tag.tone-bad", null, "failed"),
      ),
      h(
        "span.span-track",
        null,
        h("span.span-bar", { style: { left: share(offset), width: share(span.durationUs) } }),
      ),
      h("span.span-took", null, elapsed(span.durationUs)),
    ),
    open && details(span, offset),
  );
}

/**
 * @param {Api.Span} span
 * @param {number} offset
 */
function details(span, offset) {
  const about = [`${span.kind} span ${span.id}`, `began after ${elapsed(offset)}`, span.scope];
  const around = { service: span.serviceId, at: `${Math.floor(span.startUs / 1000)}` };
  return h(
    "div.span-details",
    null,
    span.error && h("p.span-error", null, text(span.error)),
    h(
      "div.span-columns",
      null,
      span.stack && h("pre.output", { tabindex: 0, ref: showCause }, text(span.stack)),
      h(
        "div.span-facts",
        null,
        attributes(span.attributes),
        span.events.map((event) => {
          const rest = Object.entries(event.attributes).filter(([, value]) => value !== span.stack);
          const title = `${event.name}, after ${elapsed(event.offsetUs)}`;
          return [h("strong", null, text(title)), attributes(Object.fromEntries(rest))];
        }),
      ),
    ),
    span.links.map((id) =>
      h("a.quiet-link", { href: href("traces", { id }) }, `Linked trace ${id}`),
    ),
    span.cut && h("p.hint", null, "This span was too large to keep whole."),
    h(
      "p.hint",
      null,
      `${about.filter(Boolean).join(" · ")} · `,
      h("a.quiet-link", { href: href("logs", around) }, `Log of ${span.service} at that time`),
    ),
  );
}

/** @param {HTMLElement} stack Python names the line that raised it last. */
function showCause(stack) {
  if (!stack.textContent?.startsWith("Traceback")) return;
  requestAnimationFrame(() => stack.scrollTo(0, stack.scrollHeight));
}

/**
 * Write a trace and its lines as text, for an AI.
 * @param {Api.Trace} trace
 * @param {Omit<Line, "id">[]} lines Newest first.
 */
function asText({ summary, spans }, lines) {
  const told = spans.map((span) => {
    const indent = "  ".repeat(Math.min(span.depth, DEEPEST));
    const head = `${indent}${span.service}: ${span.name} (${elapsed(span.durationUs)})`;
    const failure = [`${head} failed: ${span.error}`, JSON.stringify(span.attributes), span.stack];
    return span.failed ? failure.filter(Boolean).join("\n") : head;
  });
  const logged = lines.toReversed().map((line) => `${line.service} | ${line.text}`);
  return [`Trace ${summary.id}`, ...told, "", "Log lines with its id:", ...logged, ""].join("\n");
}

/** @param {Json} values */
function attributes(values) {
  const pairs = Object.entries(values).map(([key, value]) => [
    h("dt", null, text(key)),
    h("dd", null, text(typeof value === "string" ? value : JSON.stringify(value))),
  ]);
  return pairs.length > 0 && h("dl.attributes.mono", null, pairs);
}

/** @param {string} value */
function text(value) {
  return richText(value, () => []);
}

/** @param {Omit<Line, "id">} line */
function lineLink(line) {
  const id = store.rows.find((row) => row.label === line.service)?.id ?? line.service;
  return h(
    "a.trace-line.mono",
    {
      key: `${id}:${line.seq}`,
      href: href("logs", { service: id, line: `${id}:${line.seq}` }),
    },
    h("time", null, preciseClock(line.ts)),
    serviceName(line.service),
    h(
      "span",
      { class: ["error", "fatal"].includes(line.level ?? "") ? "tone-bad" : null },
      line.text.slice(0, 600),
    ),
  );
}
