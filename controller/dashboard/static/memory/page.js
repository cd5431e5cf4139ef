import { h } from "../lib/dom.js";
import { pageHead } from "../lib/widgets.js";
import { heartbeatCard, schedules } from "../runs/schedules.js";
import { onUpdate } from "../stack/store.js";
import { FactList } from "./facts.js";
import { PromptEditor } from "./prompt-editor.js";
import { RecallCard } from "./recall.js";

/** @returns {Page} */
export function memoryPage() {
  const facts = new FactList();
  const recall = new RecallCard(() => facts.reload());
  const editors = [
    new PromptEditor("persona", "Persona", "How the AI behaves in a conversation."),
    new PromptEditor("heartbeat", "Heartbeat", "What a scheduled heartbeat checks."),
  ];
  // These files change behind our back: by an AI's run, the CLI, or an editor in another window.
  const reload = () => {
    for (const part of [facts, recall, schedules, ...editors]) part.reload();
  };
  schedules.reload();
  addEventListener("focus", reload);
  const onbeforeunload = (/** @type {Event} */ event) =>
    editors.some((editor) => editor.isDirty) && event.preventDefault();
  addEventListener("beforeunload", onbeforeunload);
  const stopListening = onUpdate((events) => {
    if (events.some(usesMemory)) facts.reload();
  });
  return {
    render: () => [
      pageHead("Memory", "What the AI knows about this stack. It is private to this checkout."),
      h(
        "div.memory-columns",
        null,
        h("div.detail-column", null, facts.view(), heartbeatCard(), recall.view()),
        h(
          "div.detail-column",
          null,
          editors.map((editor) => editor.view()),
        ),
      ),
    ],
    mayLeave: () =>
      !editors.some((editor) => editor.isDirty) || confirm("Discard what you have typed?"),
    leave: () => {
      removeEventListener("focus", reload);
      removeEventListener("beforeunload", onbeforeunload);
      stopListening();
    },
  };
}

/** @param {StackEvent} event */
function usesMemory({ type, payload }) {
  return type === "mcp_tool_call" && ["remember", "recall", "forget"].includes(payload.tool);
}
