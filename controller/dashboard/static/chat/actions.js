// What can be done with a conversation, from any page.

import { confirmAction, openForm } from "../editing/form.js";
import { api, path, request } from "../lib/api.js";
import { toastError } from "../lib/overlays.js";
import { changeParams, currentRoute, go, href } from "../lib/route.js";
import { openWorkspace } from "../runs/workspace.js";
import { callAi } from "./calls.js";
import { draftAt, keepDraft } from "./drafts.js";
import { titleOf } from "./status.js";

const routeOf = (/** @type {Conversation} */ { id }) => path`/conversations/${id}`;

/**
 * Opens a draft with the context. Nothing is stored or goes to the AI until the user sends.
 * @param {{ service: string, seq?: number }} about
 * @param {string} question
 */
export function askAbout({ service, seq }, question) {
  const place = openingPlace(service, seq?.toString());
  keepDraft(place, draftAt(place) || question);
  go(href("chat", { new: "1", about: service, seq: seq?.toString() }));
}

/**
 * Name the place of a new conversation's draft. Each subject has its own.
 * @param {(string | null | undefined)[]} subject
 */
export function openingPlace(...subject) {
  return ["new", ...subject].filter(Boolean).join(".");
}

/** @param {Row} row */
export function askAboutService({ id, label, ready }) {
  const question = ready
    ? `How is ${label} doing?`
    : `What is wrong with ${label}, and what is the fix?`;
  return askAbout({ service: id }, question);
}

/** @param {string} [text] Added to the draft. */
export function newConversation(text = "") {
  keepDraft("new", [draftAt("new"), text].filter(Boolean).join("\n"));
  go(href("chat", { new: "1" }));
  document.querySelector(".composer")?.querySelector("textarea")?.focus();
}

/** @param {Conversation} row */
export function cancel(row) {
  return api("POST", `${routeOf(row)}/cancel`).catch(toastError);
}

/**
 * @param {Conversation} row
 * @returns {import("../lib/overlays.js").Choice[]}
 */
export function conversationChoices(row) {
  const archive = () =>
    api("PATCH", routeOf(row), { body: { archived: !row.archived } }).catch(toastError);
  /** @type {import("../lib/overlays.js").Choice} */
  const files = { label: "Workspace files", icon: "logs", act: () => openWorkspace(row) };
  return [
    ...(row.enterpriseId ? [files] : []),
    { label: "Rename", icon: "edit", act: () => rename(row) },
    { label: "Have the AI name it", icon: "sparkle", act: () => entitle(row) },
    { label: "Export as JSON Lines", icon: "download", act: () => download(row).catch(toastError) },
    { label: row.archived ? "Unarchive" : "Archive", icon: "services", act: archive },
    { label: "Delete", icon: "trash", act: () => remove(row) },
  ];
}

/** @param {Conversation} row */
function rename(row) {
  openForm({
    title: "Rename",
    fields: [{ name: "title", label: "Title", required: true }],
    read: () => ({ title: row.title }),
    save: async ({ values }) => {
      await api("PATCH", routeOf(row), { body: values });
    },
  });
}

/** @param {Conversation} row */
function entitle(row) {
  return callAi("Choosing a title", `${routeOf(row)}/title`);
}

/** @param {Conversation} row */
async function download(row) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request("GET", `${routeOf(row)}/export`)).blob());
  link.download = `conversation-${row.id}.jsonl`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {Conversation} row */
function remove(row) {
  const what = row.enterpriseId ? "Its messages and its workspace are" : "Its messages are";
  confirmAction({
    title: `Delete ${titleOf(row)}?`,
    intro: `${what} gone for good. The AI tool's own transcript stays where it is.`,
    action: "Delete",
    save: async () => {
      await api("DELETE", routeOf(row));
    },
    saved: () => {
      keepDraft(row.id, "");
      changeParams({ [currentRoute().page === "chat" ? "id" : "run"]: null }, true);
    },
  });
}
