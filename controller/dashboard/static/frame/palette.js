// Ctrl-K: every page and every action, found by typing.

import { newConversation } from "../chat/actions.js";
import { addService } from "../editing/service-form.js";
import { h, valueFrom } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { openDialog } from "../lib/overlays.js";
import { toggleTheme } from "../lib/preferences.js";
import { redrawNow } from "../lib/redraw.js";
import { go, href } from "../lib/route.js";
import { serviceChoices } from "../overview/choices.js";
import { operate, stopAll, useEnvironment } from "../stack/actions.js";
import { isActive } from "../stack/stages.js";
import { store } from "../stack/store.js";
import { chooseCheckout } from "./checkouts.js";
import { openInbox } from "./inbox.js";
import { showKeys } from "./keys.js";
import { PAGES } from "./pages.js";

/** @typedef {import("../lib/overlays.js").Choice} Choice */

const SHOWN = 40;

/** @returns {Choice[]} */
function allChoices() {
  const groups = [...new Set(store.rows.flatMap((row) => row.groups))];
  const others = store.stack?.environments.filter((name) => name !== store.stack?.environment);
  /** @type {(label: string, name: Choice["icon"], act: () => unknown) => Choice} */
  const choice = (label, name, act) => ({ label, icon: name, act });
  return [
    ...PAGES.map(({ name, title }) => choice(`Go to ${title}`, name, () => go(href(name)))),
    choice("Start all, and apply changes", "play", () => operate("up")),
    choice("Restart all", "restart", () => operate("restart")),
    choice("Stop all", "stop", stopAll),
    choice("Show all errors", "warning", () => go(href("logs", { level: "error" }))),
    ...store.rows.flatMap(serviceChoices),
    // Offered in any state, or "start api" would pick "Restart api", and "stop api" "Stop api-2".
    ...store.rows.flatMap((row) =>
      isActive(row)
        ? [choice(`Start ${row.label}`, "play", () => operate("start", [row]))]
        : [
            choice(`Restart ${row.label}`, "restart", () => operate("restart", [row])),
            choice(`Stop ${row.label}`, "stop", () => operate("stop", [row])),
          ],
    ),
    ...groups.flatMap((group) => {
      const rows = store.rows.filter((row) => row.groups.includes(group));
      return [
        choice(`Start group ${group}`, "play", () => operate("start", rows)),
        choice(`Restart group ${group}`, "restart", () => operate("restart", rows)),
        choice(`Stop group ${group}`, "stop", () => operate("stop", rows)),
      ];
    }),
    ...(others ?? []).map((name) =>
      choice(`Use environment ${name}`, "environments", () => useEnvironment(name)),
    ),
    choice("New AI conversation", "chat", () => newConversation()),
    choice("Add a service", "plus", addService),
    choice("Switch checkout", "branch", chooseCheckout),
    choice("Show notifications", "bell", openInbox),
    choice("Switch between light and dark", "moon", toggleTheme),
    choice("Show keyboard shortcuts", "keyboard", showKeys),
  ];
}

/**
 * Those that hold every typed word, with words that start one of theirs first.
 * @param {string} typed
 * @returns {Choice[]}
 */
function matching(typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  /** @param {Choice} choice */
  const score = ({ label }) => {
    const padded = ` ${label.toLowerCase()} `;
    const points = words.map((word) =>
      [` ${word} `, ` ${word}`, word].filter((form) => padded.includes(form)),
    );
    return points.every((found) => found.length) ? points.flat().length + 1 : 0;
  };
  const found = allChoices()
    .filter(score)
    .sort((a, b) => score(b) - score(a))
    .slice(0, SHOWN);
  const search = () => go(href("logs", { q: typed.trim() }));
  if (words.length) {
    found.push(
      { label: `Search logs for “${typed}”`, icon: "search", act: search },
      { label: `Ask the AI “${typed}”`, icon: "sparkle", act: () => newConversation(typed.trim()) },
    );
  }
  return found;
}

export function openPalette() {
  if (document.querySelector("dialog[open]")) return;
  let typed = "";
  let choices = matching(typed);
  let chosen = 0;

  /** @param {Choice | undefined} choice */
  const run = (choice) => {
    dialog.close();
    choice?.act();
  };
  /** @param {Event} event */
  const oninput = (event) => {
    typed = valueFrom(event);
    [choices, chosen] = [matching(typed), 0];
    redrawNow();
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing) return;
    event.preventDefault();
    if (!step) return run(choices[chosen]);
    chosen = (chosen + step + choices.length) % choices.length;
    redrawNow();
    document.getElementById(`choice-${chosen}`)?.scrollIntoView({ block: "nearest" });
  };
  const dialog = openDialog(
    "Commands",
    () => [
      h(
        "div.palette-input",
        null,
        icon("search"),
        h("input", {
          role: "combobox",
          "aria-label": "Command",
          "aria-expanded": true,
          "aria-controls": "choices",
          "aria-activedescendant": `choice-${chosen}`,
          placeholder: "Restart a service, open its logs, go to a page…",
          autocomplete: "off",
          spellcheck: "false",
          oninput,
          onkeydown,
        }),
      ),
      h(
        "div.menu-items",
        { id: "choices", role: "listbox", "aria-label": "Commands" },
        choices.map((choice, index) =>
          h(
            "div",
            {
              id: `choice-${index}`,
              role: "option",
              "aria-selected": index === chosen,
              onclick: () => run(choice),
            },
            icon(choice.icon),
            choice.label,
          ),
        ),
      ),
    ],
    { look: "palette" },
  );
}
