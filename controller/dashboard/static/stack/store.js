// The live state of the stack, kept current over one WebSocket.

import { ApiError, api, hasToken, rememberRoute, subscribe } from "../lib/api.js";
import { redraw } from "../lib/redraw.js";

const SAMPLES = 40;
const SILENCE_MS = 15_000; // the controller speaks every two seconds

export const store = {
  /** @type {"connecting" | "live" | "lost" | "locked"} */
  connection: "connecting",
  /** @type {Overview | null} */
  stack: null,
  /** @type {Row[]} */
  rows: [],
  /** @type {Map<string, Row>} */
  byId: new Map(),
  /** @type {Map<string, { cpu: number[], memory: number[] }>} */
  usage: new Map(),
  /** The controller's clock, which may differ from the browser's. */
  now: Date.now(),
};

/** @type {Set<(events: StackEvent[]) => void>} */
const listeners = new Set();
/** @type {ReturnType<typeof subscribe> | null} */
let socket = null;
/** @type {number | null} */
let lastSeq = null;
let timer = 0;
let failures = 0;

/**
 * Called on every change, also in a hidden tab, where nothing is drawn.
 * @param {(events: StackEvent[]) => void} listener
 */
export function onUpdate(listener) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function connect() {
  clearTimeout(timer);
  socket?.close();
  if (!hasToken()) return become("locked");
  socket = subscribe("/live", { after: lastSeq, measure: !document.hidden }, apply, lost);
  timer = setTimeout(lost, SILENCE_MS);
}

addEventListener("storage", (event) => event.key === "runeya.token" && connect());
document.addEventListener("visibilitychange", () => {
  if (store.connection === "lost") connect();
  else socket?.send({ measure: !document.hidden });
});

/** @param {Update} update */
function apply(update) {
  clearTimeout(timer);
  timer = setTimeout(lost, SILENCE_MS);
  failures = 0;
  for (const row of update.services) store.byId.set(row.id, row);
  const order = update.order ?? store.rows.map((row) => row.id);
  store.rows = order.flatMap((id) => store.byId.get(id) ?? []);
  store.byId = new Map(store.rows.map((row) => [row.id, row]));
  store.stack = update.stack ?? store.stack;
  store.now = update.now;
  if (update.sampled) sample();
  lastSeq = update.events.at(-1)?.seq ?? lastSeq;
  become("live", update.events);
}

function sample() {
  const running = store.rows.filter((row) => row.memory !== null);
  store.usage = new Map(
    running.map((row) => {
      const past = store.usage.get(row.id) ?? { cpu: [], memory: [] };
      const cpu = [...past.cpu, row.cpu ?? 0].slice(-SAMPLES);
      return [row.id, { cpu, memory: [...past.memory, row.memory ?? 0].slice(-SAMPLES) }];
    }),
  );
}

async function lost() {
  clearTimeout(timer);
  socket?.close();
  const ours = socket;
  if (store.connection === "live") become("lost");
  // A WebSocket does not say why it was refused.
  const signal = AbortSignal.timeout(SILENCE_MS);
  const error = await api("GET", "/events?limit=0", { signal }).then(() => null, ApiError.from);
  if (socket !== ours) return;
  if (error?.code === "unauthorized") return become("locked");
  become("lost");
  timer = setTimeout(connect, Math.min(200 * 2 ** failures++, 2000));
}

/**
 * @param {typeof store.connection} connection
 * @param {StackEvent[]} [events]
 */
function become(connection, events = []) {
  store.connection = connection;
  if (connection === "locked") rememberRoute();
  for (const listener of listeners) listener(events);
  redraw();
}
