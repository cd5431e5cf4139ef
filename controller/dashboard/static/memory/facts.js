// The remembered facts: searching, adding, editing and forgetting them.

import { confirmAction, openForm } from "../editing/form.js";
import { ApiError, api, path } from "../lib/api.js";
import { h, valueFrom } from "../lib/dom.js";
import { count, duration, plural } from "../lib/format.js";
import { toast } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { button, callout, card, emptyState, errorText, iconButton } from "../lib/widgets.js";

/**
 * @typedef {object} Fact
 * @property {string} id
 * @property {string} content
 * @property {string} source
 * @property {number} confidence
 * @property {number | null} lastUsedAt
 */

const PAGE = 50;
/** @type {import("../editing/controls.js").Field[]} */
const FIELDS = [
  {
    name: "content",
    label: "Fact",
    type: "lines",
    required: true,
    placeholder: "The api needs 20 s to warm its cache after a restart.",
    hint: "One thing that stays true. Secrets are masked before it is stored.",
  },
  { name: "source", label: "Source", required: true, half: true },
  { name: "confidence", label: "Confidence (%)", type: "number", required: true, half: true },
];

export class FactList {
  /** @type {Fact[] | null} */
  #facts = null;
  /** @type {ApiError | null} */
  #error = null;
  #query = "";
  #answered = ""; // the query that the facts are for
  #shown = PAGE;
  #loading = false;
  #stale = false;

  constructor() {
    this.reload();
  }

  /** One request at a time, however fast the typing. */
  async reload() {
    this.#stale = true;
    if (this.#loading) return;
    this.#loading = true;
    while (this.#stale) {
      const query = this.#query.trim();
      this.#stale = false;
      try {
        this.#facts = await api("GET", path`/memory/facts?query=${query}`);
        [this.#answered, this.#error] = [query, null];
      } catch (error) {
        this.#error = ApiError.from(error);
      }
    }
    this.#loading = false;
    redraw();
  }

  view() {
    const oninput = (/** @type {Event} */ event) => {
      [this.#query, this.#shown] = [valueFrom(event), PAGE];
      this.reload();
      redraw();
    };
    const search = h("input.fact-search", {
      type: "search",
      "aria-label": "Search the facts",
      placeholder: "Search",
      maxlength: 200,
      value: this.#query,
      oninput,
    });
    const isBehind = this.#loading && this.#query.trim() !== this.#answered;
    const searching = h(
      "span.hint",
      { role: "status" },
      isBehind && h("span.searching", null, "Searching…"),
    );
    const total = this.#facts?.length;
    return card(
      ["Facts", Boolean(total) && h("span.tag", null, count(total ?? 0))],
      [searching, search, button("Add a fact", () => this.#edit(null), { icon: "plus" })],
      this.#error ? h("div.card-body", null, callout("bad", errorText(this.#error))) : this.#list(),
    );
  }

  #list() {
    if (!this.#facts) return null;
    if (!this.#facts.length) {
      return this.#answered
        ? emptyState("search", "No fact matches", "Try other words, or a service's name.")
        : emptyState(
            "memory",
            "Nothing is remembered yet",
            "The AI notes causes, fixes and quirks as it works, and recalls them when they matter. You can add your own.",
          );
    }
    const hidden = this.#facts.length - this.#shown;
    const showMore = () => {
      this.#shown += PAGE;
      redraw();
    };
    return [
      h(
        "ul.fact-list",
        { "aria-label": "Facts" },
        this.#facts.slice(0, this.#shown).map((fact) => this.#row(fact)),
      ),
      hidden > 0 &&
        h(
          "div.fact-more",
          null,
          button(`Show ${plural(Math.min(hidden, PAGE), "more fact")}`, showMore),
        ),
    ];
  }

  /** @param {Fact} fact */
  #row(fact) {
    const used = fact.lastUsedAt && `recalled ${duration(Date.now() - fact.lastUsedAt)} ago`;
    const tone = fact.confidence >= 0.8 ? "tone-ok" : fact.confidence <= 0.5 ? "tone-warn" : null;
    const brief = fact.content.slice(0, 60);
    return h(
      "li.remembered",
      { key: fact.id },
      h("p.fact-content", null, fact.content),
      h(
        "p.fact-about",
        null,
        h("span.tag", { class: tone }, `${percent(fact)}% sure`),
        h("span", null, `From ${fact.source} · ${used || "never recalled"}`),
      ),
      h(
        "div.actions",
        null,
        iconButton("edit", `Edit: ${brief}`, () => this.#edit(fact)),
        iconButton("trash", `Forget: ${brief}`, () => this.#forget(fact)),
      ),
    );
  }

  /** @param {Fact | null} fact */
  #edit(fact) {
    return openForm({
      title: fact ? "Edit the fact" : "Add a fact",
      action: fact ? "Save" : "Add",
      fields: FIELDS,
      read: () => ({
        content: fact?.content ?? "",
        source: fact?.source ?? "user",
        confidence: `${fact ? percent(fact) : 100}`,
      }),
      save: async ({ values, changes }) => {
        if (!fact) {
          const { merged } = await api("POST", "/memory/facts", { body: bodyOf(values) });
          toast(merged ? "That was known already." : "Remembered.");
        } else if (Object.keys(changes).length) {
          await api("PATCH", path`/memory/facts/${fact.id}`, { body: bodyOf(changes) });
        }
      },
      saved: () => this.reload(),
    });
  }

  /** @param {Fact} fact */
  #forget(fact) {
    return confirmAction({
      title: "Forget this fact?",
      intro: h("span.fact-content", null, fact.content),
      action: "Forget",
      save: async () => {
        await api("DELETE", path`/memory/facts/${fact.id}`);
      },
      saved: () => this.reload(),
    });
  }
}

/** @param {Fact} fact */
function percent(fact) {
  return Math.round(fact.confidence * 100);
}

/** @param {Json} values */
function bodyOf(values) {
  if (!("confidence" in values)) return values;
  const confidence = Number(values.confidence.replace("%", "")) / 100;
  if (confidence >= 0 && confidence <= 1) return { ...values, confidence };
  const message = "Write a number from 0 to 100.";
  throw new ApiError({ code: "bad_request", message, field: "confidence" });
}
