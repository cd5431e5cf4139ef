// Markdown as elements, from the controller's tokens. HTML in it stays text, and nothing is loaded.

import { api } from "../lib/api.js";
import { h, render } from "../lib/dom.js";
import { webAddress } from "../lib/format.js";
import { copy } from "../lib/overlays.js";
import { iconButton } from "../lib/widgets.js";

const PAUSE_MS = 100;
const ADDRESS = /\b(https?:\/\/[^\s<>`]{0,999}[^\s<>`.,;:!?'")\]*])/;
/** @type {Json} */
const ALIGNED = { "text-align:center": "centred", "text-align:right": "right" };

/** @param {string} text */
export function markdown(text) {
  return h("markdown-text.prose", { value: text });
}

/**
 * Returns the text's elements, or the text as it is if the controller can't parse it.
 * @param {string} text
 * @returns {Promise<Child>}
 */
export async function formatted(text) {
  const body = { text: text.toWellFormed() };
  const nodes = await api("POST", "/markdown", { body }).catch(() => []);
  return nodes.length
    ? nodes.map((/** @type {Api.Markup} */ each) => draw(each))
    : h("p", null, text);
}

class MarkdownText extends HTMLElement {
  #text = "";
  #busy = false;

  get value() {
    return this.#text;
  }

  set value(text) {
    if (!this.#text) render(this, h("p", null, text));
    this.#text = text;
    if (!this.#busy) this.#catchUp();
  }

  /** Asks for one version at a time, so a streaming answer can't flood the controller. */
  async #catchUp() {
    this.#busy = true;
    for (let shown; shown !== this.#text; ) {
      const began = performance.now();
      shown = this.#text;
      render(this, await formatted(shown));
      await new Promise((go) => setTimeout(go, PAUSE_MS + performance.now() - began));
    }
    this.#busy = false;
  }
}
customElements.define("markdown-text", MarkdownText);

/**
 * @param {Api.Markup} node
 * @returns {Child}
 */
function draw({ type, tag, text, info, attrs, children }, inLink = false) {
  const inner = children.map((child) => draw(child, inLink || type === "link"));
  switch (type) {
    case "text":
      return text.split(ADDRESS).map((part, at) => (at % 2 && !inLink ? link(part, part) : part));
    case "softbreak":
    case "hardbreak":
      return "\n";
    case "inline":
    case "definition":
      return inner;
    case "code_inline":
      return h("code", null, text);
    case "fence":
    case "code_block":
      return codeBlock(text.replace(/\n$/, ""), info);
    case "link":
      return link(inner.length ? inner : attrs.href, attrs.href);
    case "image": // loading it would send its address, and whatever is in that, unasked
      return inLink ? text || attrs.src : link(text || attrs.src, attrs.src);
    case "heading":
      return h("h3", null, inner);
    case "table":
      return h("div.wide", { tabindex: 0 }, h("table", null, inner));
  }
  return h(tag, { start: attrs.start, class: ALIGNED[attrs.style] }, inner);
}

/**
 * @param {string} text
 * @param {string} language
 */
function codeBlock(text, language) {
  const button = iconButton("copy", "Copy the code", () => copy(text, "the code"));
  const head = h("div.code-head", null, h("span", null, language), button);
  return h("div.code-block", null, head, h("pre", { tabindex: 0 }, text));
}

/**
 * @param {Child} label
 * @param {string} target
 */
function link(label, target) {
  const href = webAddress(target);
  if (!href) return label === target ? label : [label, " (", h("code", null, target), ")"];
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, label);
}
