// Forms in a dialog.

import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialogHead, openDialog, toastError } from "../lib/overlays.js";
import { button } from "../lib/widgets.js";
import { configuration } from "../stack/fetched.js";
import { control } from "./controls.js";
import { Draft } from "./draft.js";

/**
 * @typedef {object} Presentation
 * @property {string} title
 * @property {Child} [intro]
 * @property {string} [action] What the main button says.
 * @property {boolean} [dangerous]
 * @property {string} [look]
 * @property {(values: Json) => void} [saved]
 * @property {() => Child} [progress] Shown while it saves.
 * @property {() => void} [closed]
 */

/** @param {import("./draft.js").Subject & Presentation} form */
export async function openForm(form) {
  // Edits are checked against what the user saw, which is the page as it stands.
  const base = form.files ? (configuration.value ?? (await configuration.reload())) : null;
  if (form.files && !base) return toastError(configuration.error);
  const draft = new Draft(form, base);
  const mayDismiss = () => !draft.isDirty || confirm("Discard what you have typed?");
  const submit = async () => {
    const { values } = draft;
    if (!(await draft.submit())) return;
    dialog.close();
    form.saved?.(values);
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit();
  };
  const onbeforeunload = (/** @type {Event} */ event) => draft.isDirty && event.preventDefault();
  addEventListener("beforeunload", onbeforeunload);
  const look = form.dangerous ? "danger" : "primary";
  const dialog = openDialog(
    form.title,
    (close) =>
      h(
        "form",
        { onsubmit, novalidate: true },
        dialogHead(form.title, () => mayDismiss() && close()),
        h("div.dialog-body", null, form.intro && h("p", null, form.intro), sections(draft)),
        draft.problem(submit),
        h(
          "div.dialog-foot",
          null,
          draft.busy && form.progress?.(),
          button("Cancel", close, { autofocus: !form.fields.length }),
          h(
            `button.button.${look}`,
            { type: "submit", "aria-busy": draft.busy },
            form.action ?? "Save",
          ),
        ),
      ),
    {
      look: form.look,
      mayDismiss,
      closed: () => {
        removeEventListener("beforeunload", onbeforeunload);
        form.closed?.();
      },
    },
  );
}

/** @param {Draft} draft */
function sections(draft) {
  const [first] = draft.shownFields;
  return [...Map.groupBy(draft.shownFields, (field) => field.section)].map(([title, fields]) => {
    const controls = fields.map((field) => control(field, draft, { autofocus: field === first }));
    const grid = h("div.fields", null, controls);
    return title ? h("details.section", { key: title }, h("summary", null, title), grid) : grid;
  });
}

/** @param {Omit<import("./draft.js").Subject, "fields" | "read"> & Presentation} form */
export const confirmAction = (form) =>
  openForm({ ...form, dangerous: true, fields: [], read: () => ({}) });

/**
 * @param {string} title
 * @param {Child} consequence
 * @param {string} route To DELETE.
 * @param {string | null} file The one that must not have changed meanwhile.
 * @param {() => void} [saved]
 */
export function confirmRemoval(title, consequence, route, file, saved) {
  return confirmAction({
    title,
    intro: consequence,
    action: "Remove",
    files: file ? [file] : [],
    save: ({ unchanged }) => api("DELETE", route, { unchanged }),
    saved,
  });
}
