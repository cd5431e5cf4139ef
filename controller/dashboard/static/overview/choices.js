import { askAboutService } from "../chat/actions.js";
import { go, href } from "../lib/route.js";
import { operate, runShortcut, shortcutsOf } from "../stack/actions.js";
import { isActive } from "../stack/stages.js";
import { openWhy } from "./why.js";

/** @typedef {import("../lib/overlays.js").Choice} Choice */

/**
 * What can be done with a service as it is now.
 * @param {Row} row
 * @returns {Choice[]}
 */
export function serviceChoices(row) {
  const name = row.label;
  /** @type {Choice[]} */
  const lifecycle = isActive(row)
    ? [
        { label: `Restart ${name}`, icon: "restart", act: () => operate("restart", [row]) },
        { label: `Stop ${name}`, icon: "stop", act: () => operate("stop", [row]) },
      ]
    : [{ label: `Start ${name}`, icon: "play", act: () => operate("start", [row]) }];
  /** @type {Choice[]} */
  const shortcuts = shortcutsOf(row).map((shortcut) => ({
    label: `${name}: ${shortcut.label}`,
    icon: "bolt",
    act: () => runShortcut(row, shortcut),
  }));
  return [
    { label: `Logs of ${name}`, icon: "logs", act: () => go(href("logs", { service: name })) },
    { label: `Why? Diagnose ${name}`, icon: "unknown", act: () => openWhy(row) },
    { label: `Ask the AI about ${name}`, icon: "sparkle", act: () => askAboutService(row) },
    ...lifecycle,
    ...shortcuts,
    {
      label: `Configure ${name}`,
      icon: "edit",
      act: () => go(href("services", { id: row.serviceId })),
    },
  ];
}
