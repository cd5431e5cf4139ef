// Notifications in the page, and through the browser when the page is not in front.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { dialogHead, openDialog } from "../lib/overlays.js";
import { prefer, preference } from "../lib/preferences.js";
import { redraw } from "../lib/redraw.js";
import { go, href } from "../lib/route.js";
import { emptyState } from "../lib/widgets.js";
import { onUpdate, store } from "../stack/store.js";

const KEPT = 100;
/** @type {StackEvent[]} */
let notifications = [];

export function watchNotifications() {
  let wasLive = false;
  onUpdate((events) => {
    const isLive = store.connection === "live";
    if (isLive && !wasLive) api("GET", "/notifications").then(keep, () => {});
    wasLive = isLive;
    const news = events.filter((event) => event.type === "notification");
    if (news.length) keep(news);
    if (!document.hasFocus() && usesBrowserNotifications()) news.slice(-3).forEach(announce);
  });
}

export function usesBrowserNotifications() {
  return preference("notify", "off") === "on" && globalThis.Notification?.permission === "granted";
}

/** @param {StackEvent[]} more */
function keep(more) {
  const bySeq = new Map([...notifications, ...more].map((event) => [event.seq, event]));
  notifications = [...bySeq.values()].sort((a, b) => b.seq - a.seq).slice(0, KEPT);
  redraw();
}

/** @param {StackEvent} event */
function announce(event) {
  const { title, text } = event.payload;
  // The tag makes several open tabs show it once.
  const shown = new Notification(title, { body: text, tag: `runeya-${event.seq}` });
  shown.onclick = () => {
    focus();
    go(targetOf(event));
  };
}

/** @param {StackEvent} event */
function targetOf({ ts, payload }) {
  if (payload.conversationId) return href("chat", { id: payload.conversationId });
  const row = store.byId.get(payload.id);
  if (!row) return href("overview");
  const place = payload.seq ? { line: `${row.id}:${payload.seq}` } : { at: String(ts) };
  return href("logs", { service: row.label, ...place });
}

// By time and for each checkout, since another stack may have had this port before.
const readMark = () => `read.${store.stack?.root}`;
const readUntil = () => Number(preference(readMark(), "0"));

export function inboxButton() {
  const unread = notifications.filter((event) => event.ts > readUntil()).length;
  const label = unread ? `Notifications, ${unread} unread` : "Notifications";
  return h(
    "button.icon-button.bell",
    { type: "button", "aria-label": label, title: label, onclick: openInbox },
    icon("bell"),
    unread > 0 && h("span.unread", { "aria-hidden": true }, unread > 9 ? "9+" : unread),
  );
}

export function openInbox() {
  const readBefore = readUntil();
  const markRead = () => prefer(readMark(), String(Math.max(0, ...notifications.map((e) => e.ts))));
  markRead();
  openDialog(
    "Notifications",
    (close) => [
      dialogHead(
        "Notifications",
        close,
        h("a.quiet-link", { href: href("settings"), onclick: close }, "Settings"),
      ),
      notifications.length
        ? h(
            "ul.inbox",
            null,
            notifications.map((event) => entry(event, event.ts > readBefore, close)),
          )
        : emptyState("bell", "All quiet", "Crashes, failing checks and error lines show up here."),
    ],
    { look: "dropdown", closed: markRead },
  );
}

/**
 * @param {StackEvent} event
 * @param {boolean} isNew
 * @param {() => void} close
 */
function entry(event, isNew, close) {
  const { title, text, severity } = event.payload;
  const tone = severity === "error" ? "bad" : severity === "warn" ? "warn" : "ok";
  return h(
    "li",
    { key: event.seq },
    h(
      "a",
      { href: targetOf(event), onclick: close, class: isNew ? "new" : null },
      h(`span.mark.tone-${tone}`, null, icon(tone === "ok" ? "ready" : "warning")),
      h("strong", null, title),
      h("time", null, moment(event.ts)),
      text && h("span.inbox-text", null, text),
    ),
  );
}
