// What the user can ask of the stack. Results show in the rows, so only a refusal needs a toast.

import { confirmAction } from "../editing/form.js";
import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { dialogHead, openDialog, toast, toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { callout, errorText } from "../lib/widgets.js";
import { badge, isActive } from "./stages.js";
import { store } from "./store.js";

/** @typedef {"up" | "start" | "stop" | "restart"} Verb */

/**
 * @param {Verb} verb
 * @param {Row[]} [rows] By default, the whole stack.
 */
export function operate(verb, rows = []) {
  const body = { names: rows.map((row) => row.id), wait: false };
  return api("POST", `/${verb}`, { body }).catch(toastError);
}

export function stopAll() {
  return confirmAction({
    title: `Stop ${plural(store.rows.filter(isActive).length, "service")}?`,
    action: "Stop",
    save: async () => {
      await operate("stop");
    },
  });
}

/** @param {string} environment */
export async function useEnvironment(environment) {
  try {
    const body = { environment, wait: false };
    const { restarted } = await api("POST", "/use-environment", { body });
    const effect = restarted.length ? ` Restarting ${plural(restarted.length, "service")}.` : "";
    toast(`${environment} is active.${effect}`);
  } catch (error) {
    toastError(error);
  }
}

/** @param {Row} row */
export function shortcutsOf(row) {
  return store.stack?.services[row.serviceId]?.shortcuts ?? [];
}

/**
 * @param {Row} row
 * @param {{ id: string, label: string }} shortcut
 */
export async function runShortcut(row, shortcut) {
  /** @type {Child} */
  let outcome = [
    badge({ word: "Running", icon: "busy", tone: "warn" }),
    h("p.hint", null, `It runs on if you close this. Its output goes to the log of ${row.label}.`),
  ];
  const title = `${row.label}: ${shortcut.label}`;
  const dialog = openDialog(title, (close) => [
    dialogHead(title, close),
    h("div.dialog-body", { "aria-live": "polite" }, outcome),
  ]);
  try {
    const result = await api("POST", path`/services/${row.id}/shortcuts/${shortcut.id}`);
    const fine = result.exitCode === 0;
    const word = result.exitCode === null ? "Ended" : `Exited with code ${result.exitCode}`;
    outcome = [
      badge({ word, icon: fine ? "ready" : "failed", tone: fine ? "ok" : "bad" }),
      h("pre.output", { tabindex: 0 }, result.output || "It printed nothing."),
    ];
    if (!dialog.open) toast(`${title}. ${word}.`, fine ? "ok" : "bad");
  } catch (error) {
    outcome = callout("bad", errorText(ApiError.from(error)));
    if (!dialog.open) toastError(error);
  }
  redraw();
}
