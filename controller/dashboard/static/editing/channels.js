// Where notifications go besides this page.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toast, toastError } from "../lib/overlays.js";
import { button, card, iconButton, table } from "../lib/widgets.js";
import { confirmRemoval, openForm } from "./form.js";

const FILE = "local.private.json";
const KINDS = [
  ["slack", "Slack"],
  ["discord", "Discord"],
  ["telegram", "Telegram"],
  ["webhook", "Webhook"],
  ["desktop", "Desktop"],
];

/** @param {Json[]} channels */
export function channelCard(channels) {
  const rows = channels.map(({ name, kind, target, problem }) => {
    const route = path`/notifications/channels/${name}`;
    const remove = () =>
      confirmRemoval(`Remove ${name}?`, "Its credentials are deleted.", route, FILE);
    const test = () =>
      api("POST", `${route}/test`).then(({ message }) => toast(message), toastError);
    return h(
      "tr",
      { key: name },
      h("th", { scope: "row" }, name, name !== kind && [" ", h("span.tag", null, kind)]),
      h("td", null, problem ? h("span.tone-bad", null, problem) : h("span.hint", null, target)),
      h(
        "td.cell-actions",
        null,
        h(
          "div.actions",
          null,
          button("Test", test, { class: "small", "aria-label": `Test ${name}` }),
          iconButton("trash", `Remove ${name}`, remove),
        ),
      ),
    );
  });
  return card(
    "Channels",
    button("Add a channel", addChannel, { icon: "plus" }),
    rows.length
      ? h("div.variables", null, table("Channels", ["Name", "Goes to", ""], rows))
      : h(
          "p.card-body.hint",
          null,
          "Send notifications to your desktop, Slack, Discord, Telegram or a webhook, also while this page is closed.",
        ),
  );
}

function addChannel() {
  const isTelegram = (/** @type {Json} */ values) => values.kind === "telegram";
  const hasUrl = (/** @type {Json} */ values) => !isTelegram(values) && values.kind !== "desktop";
  const hint = "Stored encrypted, and never shown again.";
  /** @type {import("./controls.js").Field[]} */
  const fields = [
    { name: "kind", label: "Kind", options: KINDS, half: true },
    { name: "name", label: "Name", placeholder: "Optional", half: true },
    { name: "url", label: "Webhook URL", type: "concealed", required: true, hint, when: hasUrl },
    {
      name: "token",
      label: "Bot token",
      type: "concealed",
      required: true,
      hint,
      when: isTelegram,
    },
    { name: "chatId", label: "Chat id", required: true, when: isTelegram },
  ];
  return openForm({
    title: "Add a channel",
    action: "Add",
    fields,
    files: [],
    read: () => ({ kind: "slack" }),
    save: ({ values }) => {
      const given = fields.filter(({ name, when }) => values[name] && (when?.(values) ?? true));
      const body = Object.fromEntries(given.map(({ name }) => [name, values[name].trim()]));
      return api("POST", "/notifications/channels", { body });
    },
  });
}
