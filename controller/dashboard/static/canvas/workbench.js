// The frame around an editor: its toolbar, its canvas and its side panel.

import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { dialogHead, openDialog } from "../lib/overlays.js";
import { href } from "../lib/route.js";
import { button, callout, errorText, iconButton, keyList } from "../lib/widgets.js";

const SHARED_KEYS = [
  ["Enter", "Edit it in the side panel"],
  ["Esc", "Back to the canvas; select nothing"],
  ["Delete", "Remove"],
  ["f", "Fit to view"],
  ["+ -", "Zoom; also Ctrl and the wheel, or a pinch"],
  ["Ctrl Z", "Undo"],
  ["Ctrl Y", "Redo"],
  ["Ctrl S", "Save"],
];

/**
 * @typedef {object} Editor
 * @property {(overlay: any) => Child} canvas
 * @property {() => Child} selected The side panel for what is selected, if anything is.
 * @property {() => Child} overview The side panel otherwise.
 * @property {() => void} refocus Gives the keyboard back to the canvas.
 * @property {(path: string[]) => void} follow Keeps what a run has reached in sight.
 * @property {() => void} deselect
 * @property {import("./surface.js").Surface} surface
 * @property {string[][]} keys
 */

/**
 * @template {Design} T
 * @param {string} noun
 * @param {import("./session.js").Session<T>} session
 * @param {Editor} editor
 * @param {RunView<unknown>} run
 */
export function workbench(noun, session, editor, run) {
  const canvas = editor.canvas(run.overlay ?? null);
  const onkeydown = (/** @type {KeyboardEvent} */ event) => {
    if (event.key === "Escape") editor.refocus();
  };
  const toolbar = h(
    "div.bench-bar",
    null,
    h("a.icon-button", { href: href(`${noun}s`), "aria-label": `All ${noun}s` }, icon("back")),
    h("h1", null, session.value.name.trim() || "Untitled"),
    h(
      "span.unsaved",
      { role: "status" },
      session.isDirty && h("span.tag.tone-warn", null, "Unsaved"),
    ),
    h(
      "div.actions",
      null,
      iconButton("keyboard", "Keys of the editor", () => showKeys(editor.keys), {
        class: "keys-button",
      }),
      iconButton("undo", "Undo", () => session.undo(), { disabled: !session.canUndo }),
      iconButton("redo", "Redo", () => session.redo(), { disabled: !session.canRedo }),
      button("Save", () => session.save(), {
        class: run.actions ? null : "primary",
        disabled: !session.isDirty,
        "aria-busy": session.busy,
      }),
      run.actions,
    ),
  );
  const panel = editor.selected() || run.panel || editor.overview();
  return h(
    "div.bench",
    { key: session.id, class: run.panel ? "with-run" : null },
    toolbar,
    h("div.banner", null, problem(noun, session)),
    canvas,
    h("aside.bench-panel", { "aria-label": "Details", onkeydown }, panel),
  );
}

/**
 * @template {Design} T
 * @param {string} noun
 * @param {import("./session.js").Session<T>} session
 */
function problem(noun, session) {
  const { error } = session;
  if (error?.code !== "conflict") return error && callout("bad", errorText(error));
  const fate = {
    same: `This ${noun} is the same there, so saving on top loses nothing.`,
    changed: `This ${noun} was changed there too, and saving on top replaces that version.`,
    removed: `This ${noun} was removed there, and saving on top brings it back.`,
  }[session.fate];
  return callout(
    "warn",
    [h("strong", null, error.message), ` ${fate}`],
    button("Discard my changes", () => session.takeTheirs()),
    button("Save mine on top", () => session.save(true), { class: "primary" }),
  );
}

/** @param {string[][]} keys */
function showKeys(keys) {
  const list = keyList([...keys, ...SHARED_KEYS]);
  openDialog("Keys of the editor", (close) => [
    dialogHead("Keys of the editor", close),
    h("div.dialog-body.keys.editor-keys", { tabindex: 0 }, list),
  ]);
}

/**
 * What is doubtful about a design, each a way to its cause.
 * @param {{ item: string, text: string }[]} warnings
 * @param {(item: string) => void} show
 */
export function warningList(warnings, show) {
  const rows = warnings.map(({ item, text }) =>
    h("button.warning-row", { type: "button", onclick: () => show(item) }, icon("warning"), text),
  );
  return rows.length > 0 && h("div.field", { key: "warnings" }, rows);
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export function counted(count, one, many = `${one}s`) {
  return `${count} ${count === 1 ? one : many}`;
}
