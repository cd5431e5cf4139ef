// Runs that nobody has to start: the heartbeat's, and a scenario's.

import { callAi } from "../chat/calls.js";
import { announce } from "../editing/draft.js";
import { openForm } from "../editing/form.js";
import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { href } from "../lib/route.js";
import { button, callout, card, code, factList } from "../lib/widgets.js";
import { configuration, Fetched } from "../stack/fetched.js";
import { store } from "../stack/store.js";

/**
 * @typedef {{ schedule: string, scenarioId: string | null, nextAt: number | null, allowChanges: boolean }} Schedule
 * @typedef {{ outcome: keyof typeof OUTCOMES, at: number, conversationId: string | null }} Beat
 */

/** @type {Fetched<{ heartbeat: Schedule | null, lastHeartbeat: Beat | null, scenarios: Schedule[], problems: string[] }>} */
export const schedules = new Fetched("/ai/schedules");

const EVERY_HALF_HOUR = "*/30 * * * *";
const OUTCOMES = {
  quiet: "All was well",
  trouble: "Something was wrong",
  unchanged: "The same trouble as before",
  failed: "The check failed",
};
/** @type {import("../editing/controls.js").Field} */
const CRON = {
  name: "schedule",
  label: "Schedule",
  required: true,
  mono: true,
  hint: "A cron expression: 0 9 * * 1-5 is nine on weekdays. It runs only while the stack is up.",
};
/** @type {import("../editing/controls.js").Field[]} */
const OF_A_SCENARIO = [
  { name: "input", label: "Input", type: "lines" },
  {
    name: "allowChanges",
    label: "Allow changes",
    type: "checkbox",
    hint: "With nobody watching, the AI may then edit files, and start, stop and restart services.",
  },
];

let checking = false;
let renewedAfter = 0;

/**
 * @param {string} route
 * @param {() => Json | null | undefined} current
 * @param {import("../editing/controls.js").Field[]} [more]
 */
async function editSchedule(route, current, more = []) {
  // These pages do not keep the revisions current, and old ones would be a false conflict.
  await configuration.reload();
  await schedules.reload();
  openForm({
    title: "Schedule",
    fields: [CRON, ...more],
    files: ["local.private.json"],
    read: () => ({ schedule: EVERY_HALF_HOUR, ...current() }),
    save: ({ changes, unchanged }) => {
      const { scenarioId, name, nextAt, input, allowChanges, maxSteps, ...shared } =
        current() ?? {};
      const own = more.length ? { input, allowChanges, maxSteps } : {};
      const body = { schedule: EVERY_HALF_HOUR, ...shared, ...own, ...changes };
      return api("PUT", route, { body, unchanged });
    },
  });
}

/**
 * @param {"PUT" | "DELETE"} method
 * @param {string} route
 * @param {Json} [body]
 */
async function change(method, route, body) {
  await api(method, route, { body }).then(announce, toastError);
  await schedules.reload();
}

/** @param {Schedule} schedule */
function timing({ schedule, nextAt }) {
  // Time passes without a change to any file.
  if (nextAt && nextAt < store.now && nextAt > renewedAfter) {
    renewedAfter = nextAt;
    schedules.reload();
  }
  return { Schedule: code(schedule), Next: nextAt ? moment(nextAt) : "Never" };
}

const problems = () => schedules.value?.problems.map((problem) => callout("bad", problem));

/** @param {Design} scenario */
export function scenarioSchedule({ id }) {
  const route = path`/scenarios/${id}/schedule`;
  const current = () => schedules.value?.scenarios.find(({ scenarioId }) => scenarioId === id);
  const edit = () => editSchedule(route, current, OF_A_SCENARIO);
  const set = current();
  return h(
    "section.schedule",
    null,
    h("h3", null, "On a schedule"),
    problems(),
    set && factList({ ...timing(set), Changes: set.allowChanges ? "Allowed" : "Not allowed" }),
    h(
      "div.actions",
      null,
      button(set ? "Change the schedule" : "Set a schedule", edit, { icon: "waiting" }),
      set && button("Turn it off", () => change("DELETE", route)),
    ),
  );
}

async function checkNow() {
  if (checking) return;
  checking = true;
  redraw();
  await callAi("Checking the stack", "/heartbeat/runs");
  checking = false;
  await schedules.reload();
}

/** @param {Beat} beat */
function outcomeOf({ outcome, at, conversationId: id }) {
  const told = id && ["trouble", "unchanged"].includes(outcome);
  const words = OUTCOMES[outcome];
  return [
    told ? h("a.quiet-link", { href: href("chat", { id }) }, words) : words,
    `, at ${moment(at)}`,
  ];
}

export function heartbeatCard() {
  if (!schedules.value) return null;
  const { heartbeat, lastHeartbeat } = schedules.value;
  const onchange = () =>
    heartbeat
      ? change("DELETE", "/heartbeat")
      : change("PUT", "/heartbeat", { schedule: EVERY_HALF_HOUR });
  const edit = () => editSchedule("/heartbeat", () => schedules.value?.heartbeat);
  const box = { type: "checkbox", role: "switch", checked: Boolean(heartbeat), onchange };
  return card(
    "Scheduled heartbeat",
    [
      heartbeat && button("Change the schedule", edit),
      button(checking ? "Checking…" : "Check now", checkNow, { key: "now", "aria-busy": checking }),
      h("input.switch", { ...box, "aria-label": "Run the heartbeat on a schedule" }),
    ],
    h(
      "div.card-body",
      null,
      problems(),
      h(
        "p.hint",
        null,
        "The AI looks the stack over, read-only, and speaks only when something is wrong. Each check uses your AI tool's quota.",
      ),
      (heartbeat || lastHeartbeat) &&
        factList({
          ...(heartbeat && timing(heartbeat)),
          Last: lastHeartbeat && outcomeOf(lastHeartbeat),
        }),
    ),
  );
}
