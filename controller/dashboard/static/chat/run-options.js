// How the AI is to run: its tool, model and effort, and whether it may change anything.

import { checkedFrom, h, valueFrom } from "../lib/dom.js";
import { copy } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { button, code, emptyState, iconButton, select } from "../lib/widgets.js";
import { Fetched } from "../stack/fetched.js";

/** @type {Fetched<{ tool: string, installed: boolean, install: string }[]>} */
export const tools = new Fetched("/ai/tools");

const NAMES = new Map([
  ["claude-code", "Claude Code"],
  ["codex", "Codex"],
]);
const EFFORTS = [
  ["low", "Low effort"],
  ["normal", "Normal effort"],
  ["high", "High effort"],
];

/** @param {string | null} tool */
export const toolName = (tool) => NAMES.get(tool ?? "") ?? "AI";

export const lacksTool = () => tools.value?.every(({ installed }) => !installed) ?? false;

export function installAdvice() {
  const commands = tools.value?.map(({ install }) =>
    h(
      "span.install",
      null,
      code(install),
      iconButton("copy", `Copy: ${install}`, () => copy(install, "the command")),
    ),
  );
  return emptyState(
    "sparkle",
    "Install Claude Code or Codex",
    [
      "Runeya drives your own AI tool, with your login, and neither is on the controller's PATH.",
      commands,
      "If you have one, take the stack down and up from a shell that finds it.",
    ],
    button("Look again", () => tools.reload(), { icon: "restart" }),
  );
}

export class RunOptions {
  /** Never stored: each visit to a conversation begins read-only. */
  allowChanges = false;
  /** @type {{ tool?: string, model?: string, effort?: string }} The rest is as in the last run. */
  #chosen = {};

  /** @param {Conversation | null} last */
  body(last) {
    const { tool, model, effort } = this.#chosen;
    return {
      tool: tool ?? this.#tool(last),
      model: model === "" ? "default" : model,
      effort,
      allowChanges: this.allowChanges,
    };
  }

  /** @param {Conversation | null} last */
  choosers(last) {
    const { tool = this.#tool(last), model, effort } = this.#chosen;
    const choose = (/** @type {Record<string, string>} */ change) => {
      Object.assign(this.#chosen, change);
      redraw();
    };
    const options = this.#installed.map((each) => [each, toolName(each)]);
    return h(
      "div.choosers",
      null,
      select(tool ?? "", options, (to) => choose({ tool: to, model: "" }), {
        "aria-label": "Tool",
      }),
      h("input", {
        "aria-label": "Model",
        placeholder: "Default model",
        spellcheck: "false",
        value: model ?? ((tool === last?.tool && last?.model) || ""),
        oninput: (/** @type {Event} */ event) => choose({ model: valueFrom(event).trim() }),
      }),
      select(effort ?? last?.effort ?? "normal", EFFORTS, (to) => choose({ effort: to }), {
        "aria-label": "Effort",
      }),
    );
  }

  permission() {
    const onchange = (/** @type {Event} */ event) => {
      this.allowChanges = checkedFrom(event);
      redraw();
    };
    const meaning = this.allowChanges
      ? "The AI may edit files in this checkout, and start, stop and restart services."
      : "Off: the AI only reads files, status and logs.";
    const box = { type: "checkbox", role: "switch", checked: this.allowChanges, onchange };
    return h(
      "div.permission",
      { class: this.allowChanges ? "granted" : null },
      h("label.check", null, h("input.switch", box), "Allow changes"),
      h("span.hint", { role: "status" }, meaning),
    );
  }

  get #installed() {
    return tools.value?.filter(({ installed }) => installed).map(({ tool }) => tool) ?? [];
  }

  /** @param {Conversation | null} last */
  #tool(last) {
    return this.#installed.find((tool) => tool === last?.tool) ?? this.#installed[0];
  }
}
