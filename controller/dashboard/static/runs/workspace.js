// The files that an enterprise's run leaves.

import { markdown } from "../chat/markdown.js";
import { ApiError, api, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { copy, dialogHead, openDialog } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { callout, errorText, iconButton } from "../lib/widgets.js";

const FIRST = "README.md";

/** @param {Conversation} row */
export function openWorkspace({ id }) {
  /** @type {{ path: string, files: { name: string }[] } | null} */
  let folder = null;
  /** @type {Child} */
  let content = null;
  let chosen = FIRST;

  /** @param {string} name */
  async function show(name) {
    chosen = name;
    let view;
    try {
      folder = await api("GET", path`/conversations/${id}/files`);
      view = fileView(await api("GET", path`/conversations/${id}/files/${name}`));
    } catch (error) {
      view = callout("bad", errorText(ApiError.from(error)));
    }
    if (chosen === name) content = view;
    redraw();
  }
  const link = (/** @type {{ name: string }} */ { name }) =>
    h(
      "button.side-link",
      {
        key: name,
        title: name,
        "aria-current": name === chosen || null,
        onclick: () => show(name),
      },
      h("span.side-name", null, name),
    );
  openDialog(
    "Workspace",
    (close) => [
      dialogHead(
        "Workspace",
        close,
        iconButton("restart", "Read it again", () => show(chosen)),
        iconButton("copy", "Copy its path", () => folder && copy(folder.path, "the path")),
      ),
      h(
        "div.workspace-files",
        null,
        h("nav", { "aria-label": "Files" }, folder?.files.map(link)),
        h("article", { key: chosen, tabindex: 0, "aria-label": chosen }, content),
      ),
    ],
    { look: "workspace" },
  );
  show(FIRST);
}

/** @param {{ name: string, text: string, truncated: boolean }} file */
function fileView({ name, text, truncated }) {
  return [
    truncated && callout("info", "This file is long, so only a part of it is shown."),
    name.endsWith(".md") ? markdown(text) : h("pre", null, text),
  ];
}
