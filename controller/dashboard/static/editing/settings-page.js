import { usesBrowserNotifications } from "../frame/inbox.js";
import { showKeys } from "../frame/keys.js";
import { api, path } from "../lib/api.js";
import { checkedFrom, h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { toast, toastError } from "../lib/overlays.js";
import { prefer, preference, setTheme } from "../lib/preferences.js";
import { redraw } from "../lib/redraw.js";
import { button, card, pageHead, select } from "../lib/widgets.js";
import { configuration, notificationSettings } from "../stack/fetched.js";
import { channelCard } from "./channels.js";
import { openForm } from "./form.js";
import { withConfiguration } from "./layout.js";

const KINDS = {
  service_status_changed: [
    "Crashes and recoveries",
    "Starts and stops that you ask for stay quiet.",
  ],
  service_health_changed: [
    "Health changes",
    "When a check begins to fail, and when it passes again.",
  ],
  service_error_log: ["Error lines", "Many in a row make one summary."],
  scenario_waiting_input: ["A scenario waits for an answer", ""],
  ai_conversation_complete: ["An AI conversation is done", ""],
  ai_conversation_error: ["An AI conversation fails", ""],
};
const THEMES = [
  ["system", "Like the system"],
  ["light", "Light"],
  ["dark", "Dark"],
];

/** @returns {Page} */
export function settingsPage() {
  return { render: () => withConfiguration("Settings", view) };
}

/** @param {Configuration} files */
function view(files) {
  const settings = notificationSettings.value;
  return [
    pageHead("Settings", `Runeya ${document.documentElement.dataset.version}`),
    h(
      "div.columns",
      null,
      h(
        "div.detail-column",
        null,
        settings && [
          preferenceCard(settings.preferences),
          muteCard(files.services, settings.muted),
        ],
      ),
      h(
        "div.detail-column",
        null,
        browserCard(),
        retentionCard(files.retention),
        // Last, since it may come later, and must not take another card's place under a click.
        settings && channelCard(settings.channels),
      ),
    ),
  ];
}

/**
 * @param {string} title
 * @param {string} hint
 * @param {Child} input
 */
function setting(title, hint, input) {
  return h(
    "label.setting",
    { key: title },
    h("span", null, h("span.setting-title", null, title), hint && h("span.hint", null, hint)),
    input,
  );
}

/**
 * @param {boolean} checked
 * @param {(on: boolean) => unknown} change
 */
function toggle(checked, change) {
  const onchange = (/** @type {Event} */ event) => change(checkedFrom(event));
  return h("input.switch", { type: "checkbox", role: "switch", checked, onchange });
}

/**
 * A switch sets one value and reads none, so it can overwrite nothing and needs no revision.
 * @param {Promise<unknown>} saving
 */
async function flip(saving) {
  await saving.catch(toastError);
  await Promise.all([notificationSettings.reload(), configuration.reload()]);
}

/** @param {Record<string, boolean>} preferences */
function preferenceCard(preferences) {
  const rows = Object.entries(KINDS).map(([kind, [title = "", hint = ""]]) => {
    const change = (/** @type {boolean} */ on) => {
      preferences[kind] = on;
      return flip(
        api("PATCH", "/notifications/preferences", { body: { preferences: { [kind]: on } } }),
      );
    };
    return setting(title, hint, toggle(Boolean(preferences[kind]), change));
  });
  return card("Notify me of", null, rows);
}

/**
 * @param {Json[]} services
 * @param {string[]} muted
 */
function muteCard(services, muted) {
  const boxes = services.map(({ id, name }) => {
    const onchange = (/** @type {Event} */ event) => {
      const on = checkedFrom(event);
      if (on) muted.push(id);
      else muted.splice(muted.indexOf(id), 1);
      return flip(api(on ? "PUT" : "DELETE", path`/notifications/muted/${id}`));
    };
    return h(
      "label.check",
      { key: id },
      h("input", { type: "checkbox", checked: muted.includes(id), onchange }),
      name,
    );
  });
  return (
    services.length > 0 &&
    card(
      "Muted services",
      null,
      h("div.card-body.checks", { role: "group", "aria-label": "Muted services" }, boxes),
    )
  );
}

function browserCard() {
  /** @param {boolean} on */
  const allow = async (on) => {
    const granted = on && (await globalThis.Notification?.requestPermission()) === "granted";
    if (on && !granted)
      toast("The browser blocks notifications. Allow them in its site settings.", "warn");
    prefer("notify", granted ? "on" : "off");
    redraw();
  };
  return card(
    "This browser",
    button("Keyboard shortcuts", showKeys, { icon: "keyboard" }),
    setting(
      "Browser notifications",
      "While this page is open but not in front.",
      toggle(usesBrowserNotifications(), allow),
    ),
    setting("Theme", "", select(preference("theme", "system"), THEMES, setTheme)),
  );
}

const LIMITS = Object.entries({
  logMegabytes: "MiB of log for each service",
  logDays: "Days of logs",
  traceMegabytes: "MiB of traces",
  eventDays: "Days of events",
  historyDays: "Days of history",
  backupDays: "Days of backups",
  temporaryDays: "Days of temporary files",
  cacheDays: "Days of the AI's cache",
});

/** @param {Json} retention */
function retentionCard(retention) {
  const edit = () =>
    openForm({
      title: "Retention",
      fields: LIMITS.map(([name, label]) => ({
        name,
        label,
        type: "number",
        required: true,
        half: true,
      })),
      files: ["settings.json"],
      read: (from) =>
        Object.fromEntries(LIMITS.map(([name]) => [name, `${from?.retention[name]}`])),
      save: ({ values, unchanged }) => api("PUT", "/retention", { body: values, unchanged }),
    });
  const days = (/** @type {string} */ name) => plural(retention[name], "day");
  const kept =
    `Each service keeps up to ${count(retention.logMegabytes)} MiB of its log, for ${days("logDays")}. ` +
    `Traces take up to ${count(retention.traceMegabytes)} MiB. ` +
    `Events are kept for ${days("eventDays")}, history for ${days("historyDays")}, ` +
    `backups for ${days("backupDays")}, temporary files for ${days("temporaryDays")} ` +
    `and the AI's cache for ${days("cacheDays")}.`;
  return card(
    "Retention",
    button("Edit", edit, { icon: "edit", "aria-label": "Edit retention" }),
    h("p.card-body.hint", null, kept),
  );
}
