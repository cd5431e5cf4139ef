// A textarea with line numbers, over a coloured copy of its own text.

import { h, valueFrom } from "../lib/dom.js";

const TOKEN =
  /(?<comment>\/\/.*|\/\*[\s\S]*?\*\/)|(?<string>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|(?<=[(=,!:?&|]\s*)\/(?:\\.|\[[^\]\n]*\]|[^/\\\n[])+\/[a-z]*)|(?<number>\b\d[\d._]*\b)|(?<keyword>\b(?:const|let|var|function|return|if|else|for|of|in|while|switch|case|break|try|catch|new|typeof|true|false|null|undefined)\b|=>)/g;

/** @param {string} code */
function coloured(code) {
  const pieces = [];
  let position = 0;
  for (const match of code.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups ?? {}).find((name) => match.groups?.[name]);
    pieces.push(code.slice(position, match.index), h(`span.code-${kind}`, null, match[0]));
    position = match.index + match[0].length;
  }
  return [pieces, code.slice(position), "\n"];
}

/**
 * @param {string} code
 * @param {(code: string) => void} change
 * @param {number | null} faultyLine
 * @param {Json} props
 */
export function codeEditor(code, change, faultyLine, props) {
  const numbers = code
    .split("\n")
    .map((_, index) => h("div", { class: index + 1 === faultyLine ? "faulty" : null }, index + 1));
  return h(
    "div.code-editor",
    null,
    h("div.line-numbers", { "aria-hidden": true }, numbers),
    h(
      "div.code-text",
      null,
      h("pre", { "aria-hidden": true }, coloured(code)),
      h("textarea", {
        ...props,
        value: code,
        wrap: "off",
        spellcheck: "false",
        autocapitalize: "off",
        oninput: (/** @type {Event} */ event) => change(valueFrom(event)),
        onkeydown: keepIndent,
      }),
    ),
  );
}

/**
 * Tab is left alone, so that it still moves the focus.
 * @param {KeyboardEvent} event
 */
function keepIndent(event) {
  if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
  const { value, selectionStart } = /** @type {HTMLTextAreaElement} */ (event.target);
  const line = value.slice(0, selectionStart).split("\n").at(-1) ?? "";
  const indent =
    line.slice(0, line.length - line.trimStart().length) + (/[{([]$/.test(line) ? "  " : "");
  // The one way to insert text that the browser's undo knows about.
  if (document.execCommand("insertText", false, `\n${indent}`)) event.preventDefault();
}
