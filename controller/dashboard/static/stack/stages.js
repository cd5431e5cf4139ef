// Status, health and readiness as one stage, with a word, an icon and a tone.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { store } from "./store.js";

/** @typedef {"ok" | "warn" | "bad" | "idle"} Tone */
/** @typedef {{ word: string, icon: import("../lib/icons.js").IconName, tone: Tone }} Stage */

/** @satisfies {Record<string, Stage>} */
const STAGES = {
  ready: { word: "Running", icon: "ready", tone: "ok" },
  starting: { word: "Starting", icon: "busy", tone: "warn" },
  working: { word: "Running", icon: "busy", tone: "warn" },
  unhealthy: { word: "Unhealthy", icon: "warning", tone: "bad" },
  suspended: { word: "Suspended", icon: "warning", tone: "bad" },
  waiting: { word: "Waiting", icon: "waiting", tone: "warn" },
  stopping: { word: "Stopping", icon: "busy", tone: "warn" },
  backoff: { word: "Backoff", icon: "restart", tone: "bad" },
  failed: { word: "Failed", icon: "failed", tone: "bad" },
  completed: { word: "Completed", icon: "done", tone: "ok" },
  stopped: { word: "Stopped", icon: "stopped", tone: "idle" },
  unknown: { word: "Unknown", icon: "unknown", tone: "idle" },
};

/**
 * @param {Row} row
 * @returns {Stage}
 */
export function stageOf(row) {
  if (store.connection !== "live") return STAGES.unknown; // what we last heard may be untrue now
  if (row.status !== "running") return Reflect.get(STAGES, row.status) ?? STAGES.unknown;
  if (row.ready) return STAGES.ready;
  if (row.reason.startsWith("suspended")) return STAGES.suspended;
  if (row.health === "unhealthy") return STAGES.unhealthy;
  return row.kind === "task" ? STAGES.working : STAGES.starting;
}

/** @param {Row} row */
export function isActive(row) {
  return !["stopped", "completed", "failed"].includes(row.status);
}

export function failingRows() {
  return store.rows.filter((row) => stageOf(row).tone === "bad");
}

/** @param {Stage} stage */
export function badge(stage) {
  return h(`span.badge.tone-${stage.tone}`, null, icon(stage.icon), stage.word);
}

/**
 * An icon alone, for where there is no room for the word.
 * @param {Row} row
 */
export function stageMark(row) {
  const { word, icon: name, tone } = stageOf(row);
  return h(`span.mark.tone-${tone}`, { role: "img", "aria-label": word, title: word }, icon(name));
}

/**
 * The whole stack in a few words.
 * @returns {Stage}
 */
export function overallStage() {
  if (store.connection !== "live") return { ...STAGES.unknown, word: "Disconnected" };
  const stages = store.rows.map(stageOf);
  /** @param {(stage: Stage) => boolean} test */
  const some = (test) => stages.filter(test).length;
  const failing = failingRows().length;
  const unknown = some((stage) => stage === STAGES.unknown);
  const pending = some((stage) => stage.tone === "warn");
  const running = some((stage) => stage === STAGES.ready);
  if (failing) return { ...STAGES.failed, word: `${failing} failing` };
  if (unknown) return { ...STAGES.unknown, tone: "warn", word: `${unknown} out of reach` };
  if (pending) return { ...STAGES.starting, word: `${pending} in progress` };
  return running ? { ...STAGES.ready, word: `${running} running` } : STAGES.stopped;
}

/**
 * A hue of its own for each service, the same on every page.
 * @param {string} id
 */
export function hueOf(id) {
  const index = store.rows.findIndex((row) => row.id === id);
  const hues = [262, 190, 322, 145, 65, 225, 295, 105];
  return { "--hue": String(hues[Math.max(0, index) % hues.length]) };
}
