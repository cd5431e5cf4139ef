// Undoing, after showing what it would change.

import { ApiError, api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialogHead, openDialog, toast } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { button, callout, errorText } from "../lib/widgets.js";
import { differenceList } from "./differences.js";

const SAFE = "This is a new commit, so nothing is lost.";

/** @param {string | null} to The commit to go back to; null takes back the last change. */
export async function confirmUndo(to) {
  /** @type {Json | null} */
  let preview = null;
  /** @type {ApiError | null} */
  let error = null;
  let busy = false;
  let waived = ""; // the refusal that the user has chosen to go past

  const look = async () => {
    try {
      preview = await api("POST", "/history/undo", {
        body: { to, dryRun: true, force: Boolean(waived) },
      });
    } catch (failure) {
      [preview, error] = [null, ApiError.from(failure)];
    }
  };
  const carryOut = async () => {
    if (busy) return;
    busy = true;
    redraw();
    try {
      const done = await api("POST", "/history/undo", {
        body: { to, expected: preview?.revision, force: Boolean(waived) },
      });
      dialog.close();
      toast(done.message);
    } catch (failure) {
      [error, waived] = [ApiError.from(failure), ""];
      await look();
    }
    busy = false;
    redraw();
  };
  const waive = async () => {
    [waived, error] = [error?.message ?? "", null];
    await look();
    redraw();
  };
  const refusal = (/** @type {ApiError} */ failure) =>
    failure.fix?.includes("--force")
      ? callout("bad", failure.message, button("Review it anyway", waive))
      : callout("bad", errorText(failure));

  await look();
  const title = to ? `Go back to ${to.slice(0, 8)}?` : "Undo the last change?";
  const intro = to
    ? "The state files become what they were right after that commit."
    : "The state files go one step back.";
  const view = (/** @type {() => void} */ close) => {
    const possible = preview?.operations.length > 0;
    return [
      dialogHead(title, close),
      h(
        "div.dialog-body",
        { tabindex: 0, role: "group", "aria-label": "What will change" },
        error && refusal(error),
        waived && callout("warn", `Going ahead overrides this refusal: ${waived}`),
        preview && !possible && h("p", null, preview.message),
        possible && [
          h("p", null, `${intro} ${waived ? "" : SAFE} Services keep running.`),
          differenceList(preview?.operations),
          preview?.warnings.map((/** @type {string} */ text) => callout("warn", text)),
        ],
      ),
      h(
        "div.dialog-foot",
        null,
        button(possible ? "Cancel" : "Close", close, { autofocus: true }),
        possible &&
          button(to ? "Go back" : "Undo", carryOut, { class: "primary", "aria-busy": busy }),
      ),
    ];
  };
  const dialog = openDialog(title, view, { look: "undo-dialog" });
}
