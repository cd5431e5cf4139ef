// Where notifications go besides this page.

import { api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialogHead, openDialog, toast, toastError } from "../lib/overlays.js";
import { button, callout, card, code, iconButton, table } from "../lib/widgets.js";
import { notificationSettings } from "../stack/fetched.js";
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
  const rows = channels.map(({ name, kind, target, problem, paired, chatProblem }) => {
    const route = path`/notifications/channels/${name}`;
    const remove = () =>
      confirmRemoval(`Remove ${name}?`, "Its credentials are deleted.", route, FILE);
    const test = () =>
      api("POST", `${route}/test`).then(({ message }) => toast(message), toastError);
    const chat = () => openChat(name, route);
    return h(
      "tr",
      { key: name },
      h("th", { scope: "row" }, name, name !== kind && [" ", h("span.tag", null, kind)]),
      h(
        "td",
        null,
        problem ? h("span.tone-bad", null, problem) : h("span.hint", null, target),
        paired.length > 0 && h("div.hint", null, `Paired with ${paired.join(", ")}`),
        chatProblem && h("div.tone-bad", null, chatProblem),
      ),
      h(
        "td.cell-actions",
        null,
        h(
          "div.actions",
          null,
          kind === "telegram" &&
            !problem &&
            button("Chat", chat, { class: "small", "aria-label": `Chat through ${name}` }),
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

/**
 * Pairs and unpairs Telegram chats. It keeps asking, since the code is sent from another device.
 * @param {string} name
 * @param {string} route
 */
function openChat(name, route) {
  /** @type {Json | null} */
  let offer = null;
  const reload = () => notificationSettings.reload();
  const timer = setInterval(reload, 1000);
  const change = (/** @type {"POST" | "DELETE"} */ method) =>
    api(method, `${route}/pairing`).then(async (answer) => {
      offer = answer.code ? answer : null;
      await reload();
    }, toastError);
  const view = (/** @type {() => void} */ close) => {
    const channel = notificationSettings.value?.channels.find((each) => each.name === name);
    const paired = channel?.paired.join(", ");
    return [
      dialogHead(`Chat through ${name}`, close),
      h(
        "div.dialog-body",
        null,
        h(
          "p",
          null,
          "A paired chat can ask the AI about this stack, and answer scenarios' questions. Its runs are read-only.",
        ),
        h("p", { role: "status" }, paired ? `Paired with ${paired}.` : "No chat is paired."),
        offer &&
          channel?.awaitsCode &&
          h(
            "p",
            null,
            `Within ${offer.minutes} minutes, send this to your bot: `,
            code(`/pair ${offer.code}`),
          ),
        channel?.chatProblem && callout("bad", channel.chatProblem),
      ),
      h(
        "div.dialog-foot",
        null,
        (paired || channel?.awaitsCode) && button("Unpair", () => change("DELETE")),
        button("Get a pairing code", () => change("POST"), { class: "primary" }),
      ),
    ];
  };
  openDialog(`Chat through ${name}`, view, { closed: () => clearInterval(timer) });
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
