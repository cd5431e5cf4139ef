// How a conversation is named and marked, wherever it shows.

import { h } from "../lib/dom.js";
import { clock, count, day } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { store } from "../stack/store.js";

/** @type {Record<string, [label: string, tone: string, icon: import("../lib/icons.js").IconName]>} */
const LOOKS = {
  idle: ["New", "idle", "stopped"],
  running: ["Running", "info", "busy"],
  waiting: ["Needs your answer", "warn", "waiting"],
  done: ["Done", "ok", "ready"],
  failed: ["Failed", "bad", "failed"],
  cancelled: ["Cancelled", "idle", "clear"],
  interrupted: ["Interrupted", "warn", "warning"],
  unreadable: ["Unreadable", "bad", "lock"],
  unknown: ["Unknown", "idle", "unknown"],
};
const NEARLY_FULL = 0.8;

/** @param {Conversation} row */
export function statusBadge({ status, problem }) {
  const unknown = status === "running" && store.connection !== "live";
  const [label, tone, name] = LOOKS[problem ? "unreadable" : unknown ? "unknown" : status];
  return h(`span.badge.tone-${tone}`, null, icon(name), label);
}

/** @param {Conversation} row */
export const titleOf = (row) => row.title || "Untitled";

/** @param {Conversation | null} row */
export const isUnderWay = (row) => row?.status === "running" || row?.status === "waiting";

/** @param {number} ts */
export function briefly(ts) {
  return day(ts) === day(Date.now()) ? clock(ts).slice(0, 5) : day(ts);
}

/**
 * The scenario or enterprise that it is a run of.
 * @param {Conversation} row
 * @returns {{ page: "scenarios" | "enterprises", label: string, id: string } | null}
 */
export function designOf({ scenarioId, enterpriseId }) {
  if (scenarioId) return { page: "scenarios", label: "Scenario", id: scenarioId };
  return enterpriseId ? { page: "enterprises", label: "Enterprise", id: enterpriseId } : null;
}

/** @param {Conversation} row */
export function contextMeter({ contextUsage }) {
  if (!contextUsage?.inputTokens) return null;
  const { inputTokens, contextWindow } = contextUsage;
  if (!contextWindow) return h("span.context-meter", null, `${count(inputTokens)} tokens`);
  const share = Math.min(1, inputTokens / contextWindow);
  const percent = Math.round(share * 100);
  const title = `${count(inputTokens)} of ${count(contextWindow)} tokens. From 80% on, older messages are summarised.`;
  return h(
    `span.context-meter.tone-${share < NEARLY_FULL ? "info" : "warn"}`,
    { role: "meter", "aria-label": "Context used", "aria-valuenow": percent, title },
    h("span.context-ring", { style: { "--share": `${percent}%` } }),
    `${percent}% of context`,
  );
}
