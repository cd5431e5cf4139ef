// Each event in words.

import { plural } from "../lib/format.js";

/** @typedef {import("../lib/icons.js").IconName} IconName */
/** @typedef {{ icon: IconName, tone: string, title: string, detail?: string }} Telling */

/** @type {Record<string, [IconName, string, string]>} */
const STATUSES = {
  running: ["play", "ok", "started"],
  waiting: ["waiting", "idle", "is waiting"],
  stopping: ["stop", "idle", "is stopping"],
  stopped: ["stopped", "idle", "stopped"],
  completed: ["done", "ok", "completed"],
  backoff: ["restart", "warn", "will be restarted"],
  failed: ["failed", "bad", "failed"],
};

/** @type {Record<string, (payload: Json) => [IconName, string, string, string?]>} */
const KNOWN = {
  service_status_changed: ({ service, status, reason, error }) => {
    const [icon, tone, verb] = STATUSES[status] ?? ["unknown", "idle", `is ${status}`];
    return [
      icon,
      tone,
      `${service} ${verb}`,
      status === "running" ? "" : [error, reason].filter(Boolean).join(" · "),
    ];
  },
  service_health_changed: ({ service, health, reason }) =>
    health === "healthy"
      ? ["ready", "ok", `${service} is healthy`]
      : ["warning", "bad", `${service} is ${health}`, reason],
  service_error_log: (p) => [
    "logs",
    "bad",
    `${p.service} logged ${plural(p.count ?? 1, "error")}`,
    p.text,
  ],
  operation: (p) => ["bolt", "idle", `Asked for “${p.operation}”`, p.services?.join(", ")],
  controller_started: (p) => [
    "up",
    "idle",
    p.revived ? "The controller came back" : "The stack came up",
    `Runeya ${p.version}`,
  ],
  stack_down: () => ["down", "idle", "The stack went down"],
  agent_connected: (p) => ["agents", "ok", `The agent ${p.agent} connected`],
  agent_lost: (p) => ["agents", "bad", `The agent ${p.agent} went out of reach`],
  state_changed: (p) => [
    "settings",
    "idle",
    "The state files were reloaded",
    p.environment && `The environment is ${p.environment}.`,
  ],
  state_invalid: (p) => ["warning", "bad", "The state files became invalid", p.message],
  schedule_skipped: (p) => ["waiting", "warn", `${p.service} skipped a scheduled run`, p.reason],
  sync_done: (p) => ["agents", "idle", `Synced the files to ${p.agent}`],
  sync_failed: (p) => ["agents", "bad", `The files could not be synced to ${p.agent}`, p.message],
  port_moved: (p) => [
    "link",
    "warn",
    `Port ${p.port} of ${p.service} is ${p.forwardedPort} on ${p.agent}`,
  ],
  forward_failed: (p) => [
    "link",
    "bad",
    `Port ${p.port} of ${p.service} could not be forwarded to ${p.agent}`,
  ],
  notification: (p) => ["bell", "idle", `Notified: ${p.title}`],
  notification_failed: (p) => [
    "muted",
    "bad",
    `The channel ${p.channel} was not reached`,
    p.reason,
  ],
  backup_created: (p) => ["download", "ok", "A backup was made", p.path],
  backup_restored: (p) => ["undo", "info", "A backup was restored", p.path],
  backup_failed: (p) => ["download", "bad", "A backup failed", p.reason],
  events_pruned: (p) => ["trash", "idle", "The event log was pruned", p.message],
};

/** @type {Record<string, IconName>} By a word of the type. */
const ICONS = {
  conversation: "chat",
  scenario: "scenarios",
  enterprise: "enterprises",
  memory: "memory",
  mcp: "bolt",
  key: "lock",
};
const SUBJECTS = ["service", "title", "name", "scenario", "enterprise", "tool", "agent"];
const DETAILS = ["reason", "message", "error", "question", "text", "status"];

/**
 * @param {StackEvent} event
 * @param {boolean} problem
 * @returns {Telling}
 */
export function tell({ type, payload }, problem) {
  const known = Object.hasOwn(KNOWN, type) && KNOWN[type]?.(payload);
  if (known) return { icon: known[0], tone: known[1], title: known[2], detail: known[3] };
  const words = type.split(/[_.-]/);
  const first = (/** @type {string[]} */ keys) =>
    keys.map((key) => payload[key]).find((value) => value && typeof value === "string");
  const said = words.map((word) => (/^(ai|mcp)$/.test(word) ? word.toUpperCase() : word)).join(" ");
  return {
    icon: Object.entries(ICONS).find(([word]) => words.includes(word))?.[1] ?? "info",
    tone: problem ? "bad" : "idle",
    title: [said.charAt(0).toUpperCase() + said.slice(1), first(SUBJECTS)]
      .filter(Boolean)
      .join(": "),
    detail: first(DETAILS),
  };
}

/** @param {number} ts */
export function dayName(ts) {
  const date = new Date(ts);
  const today = new Date();
  const yesterday = new Date(today.getFullYear(), today.getMonth(), today.getDate() - 1);
  if (date.toDateString() === today.toDateString()) return "Today";
  if (date.toDateString() === yesterday.toDateString()) return "Yesterday";
  return date.toLocaleDateString("en-GB", { dateStyle: "full" });
}
