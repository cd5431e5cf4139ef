// The files of a message: those that wait to be sent, and those that were.

import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { dialogHead, openDialog, toastError } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { iconButton } from "../lib/widgets.js";
import { newConversation } from "./actions.js";

const LARGEST_FILE = 5_000_000;

/** @type {Map<string, Api.Upload[]>} By the place of their draft. They are too large to store. */
const waiting = new Map();
addEventListener("beforeunload", (event) => {
  if ([...waiting.values()].some((uploads) => uploads.length)) event.preventDefault();
});

/** @param {string} place */
export const uploadsAt = (place) => waiting.get(place) ?? [];

/**
 * @param {string} place
 * @param {Api.Upload[]} uploads
 */
export function detach(place, uploads) {
  waiting.set(
    place,
    uploadsAt(place).filter((each) => !uploads.includes(each)),
  );
  redraw();
}

/**
 * Add a file to a draft, or throw the controller's refusal of it.
 * @param {string} place
 * @param {File} file
 */
export async function attach(place, file) {
  const reader = new FileReader();
  reader.readAsDataURL(file.slice(0, LARGEST_FILE + 1));
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  if (reader.error) {
    throw new ApiError({ code: "bad_request", message: `'${file.name}' can't be read as a file.` });
  }
  const upload = { name: file.name, data: `${reader.result}`.split(",")[1] ?? "" };
  await api("POST", "/ai/attachments", { body: { attachments: [...uploadsAt(place), upload] } });
  waiting.set(place, [...uploadsAt(place), upload]);
  redraw();
}

/**
 * Open a new conversation with these lines attached. Nothing goes to the AI until the user sends.
 * @param {string} name Such as "api.log".
 * @param {string} lines
 */
export function attachLines(name, lines) {
  return attach("new", new File([lines], name)).then(() => newConversation(), toastError);
}

/** @param {string} place */
export function waitingFiles(place) {
  const chips = uploadsAt(place).map((each) =>
    h(
      "span.attachment",
      null,
      icon("attach"),
      h("span", null, each.name),
      iconButton("close", `Remove ${each.name}`, () => detach(place, [each])),
    ),
  );
  return chips.length > 0 && h("div.attachments", null, chips);
}

/**
 * @param {string} conversation
 * @param {ChatMessage} message
 */
export function sentFiles(conversation, { attachments }) {
  const chips = attachments.map((each) => {
    const onclick = () => show(conversation, each).catch(toastError);
    return h(
      "button.attachment",
      { type: "button", onclick },
      icon("attach"),
      h("span", null, each.name),
    );
  });
  return chips.length > 0 && h("div.attachments", null, chips);
}

/**
 * @param {string} conversation
 * @param {Api.Attachment} attachment
 */
async function show(conversation, { id, name, mediaType }) {
  const { data } = await api("GET", path`/conversations/${conversation}/attachments/${id}`);
  const text = () => new TextDecoder().decode(Uint8Array.from(atob(data), (c) => c.charCodeAt(0)));
  const content = mediaType.startsWith("image/")
    ? h("img", { src: `data:${mediaType};base64,${data}`, alt: name })
    : h("pre", null, text());
  const body = h("div.dialog-body.attached", { tabindex: 0 }, content);
  openDialog(name, (close) => [dialogHead(name, close), body], { look: "attachment-dialog" });
}
