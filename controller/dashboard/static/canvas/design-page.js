// The page of one kind of design: all of them as cards, or the editor of the one in the URL.

import { announce } from "../editing/draft.js";
import { confirmAction, openForm } from "../editing/form.js";
import { api } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { openMenu } from "../lib/overlays.js";
import { redrawNow } from "../lib/redraw.js";
import { currentRoute, go, href } from "../lib/route.js";
import { button, callout, emptyState, errorText, iconButton, pageHead } from "../lib/widgets.js";
import { RunBench } from "../runs/bench.js";
import { Session } from "./session.js";
import { chord } from "./surface.js";
import { workbench } from "./workbench.js";

/**
 * @template {Design} T
 * @typedef {object} Looks
 * @property {string} title
 * @property {string} summary
 * @property {string} advice For when there is none yet.
 * @property {() => Json} blank
 * @property {(design: T) => string} size
 * @property {(design: T) => Child} sketch
 * @property {(session: Session<T>) => import("./workbench.js").Editor} edit
 * @property {import("../runs/bench.js").Running<T>} running
 * @property {(all: T[]) => Child} otherStart Another way to a new one than an empty canvas.
 */

/**
 * @template {Design} T
 * @typedef {import("./session.js").Collection<T> & Looks<T>} Kind
 */

/**
 * @template {Design} T
 * @param {Kind<T>} kind
 * @returns {Page}
 */
export function designPage(kind) {
  const { noun, listing } = kind;
  /** @type {{ wanted: string, session: Session<T>, editor: import("./workbench.js").Editor, runs: RunBench<T> } | null} */
  let open = null;
  const listening = new AbortController();
  const { signal } = listening;
  addEventListener("beforeunload", (event) => open?.session.isDirty && event.preventDefault(), {
    signal,
  });
  addEventListener("keydown", (event) => open && shortcut(event, open.session, open.editor), {
    signal,
  });

  const render = () => {
    const listed = listing.value;
    const failure = listing.error && callout("bad", errorText(listing.error));
    if (!listed) return [pageHead(kind.title, kind.summary), failure];
    /** @type {T[]} */
    const all = listed[`${noun}s`];
    const wanted = currentRoute().params.get("id");
    const id = open?.wanted === wanted ? open?.session.id : wanted;
    const stored = all.find((each) => each.id === id) ?? all.find((each) => each.name === id);
    // Unsaved work stays open, whatever becomes of the file.
    const gone = (!stored || stored.problem) && !open?.session.isDirty && !open?.session.busy;
    if (open?.wanted !== wanted || gone) {
      open?.runs.close();
      open = null;
    }
    if (!open && wanted && stored && !stored.problem) {
      const session = new Session(kind, listed, stored);
      const editor = kind.edit(session);
      open = { wanted, session, editor, runs: new RunBench(kind.running, session, editor) };
    }
    if (!open) {
      const missing = wanted && !stored && callout("info", `There is no ${noun} '${wanted}'.`);
      return listPage(kind, all, failure || missing);
    }
    open.session.keepCurrent();
    return workbench(noun, open.session, open.editor, open.runs.view());
  };
  return {
    render,
    mayLeave: () => {
      const { page, params } = currentRoute();
      if (page === `${noun}s` && params.get("id") === open?.wanted) return true;
      return !open?.session.isDirty || confirm(`Discard your changes to this ${noun}?`);
    },
    leave: () => {
      listening.abort();
      open?.runs.close();
    },
  };
}

/**
 * @template {Design} T
 * @param {KeyboardEvent} event
 * @param {Session<T>} session
 * @param {import("./workbench.js").Editor} editor
 */
function shortcut(event, session, editor) {
  const key = chord(event);
  const act = {
    "Ctrl+s": () => session.save(),
    "Ctrl+z": () => session.undo(),
    "Ctrl+y": () => session.redo(),
    "Ctrl+Shift+z": () => session.redo(),
  }[key];
  // A box that is not one of the design's fields keeps the browser's own undo.
  const own = /** @type {Element} */ (event.target).matches(
    ":is(input:not([type=checkbox]), textarea):not([id^=inspect-])",
  );
  if (!act || (own && key !== "Ctrl+s") || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  act();
  redrawNow();
  if (document.activeElement === document.body) editor.refocus();
}

/**
 * @template {Design} T
 * @param {Kind<T>} kind
 * @param {T[]} all
 * @param {Child} notice
 */
function listPage(kind, all, notice) {
  const add = button(`New ${kind.noun}`, () => create(kind, `New ${kind.noun}`, kind.blank()), {
    class: "primary",
    icon: "plus",
  });
  const other = kind.otherStart(all);
  const empty = emptyState(`${kind.noun}s`, `No ${kind.noun}s yet`, kind.advice, other, add);
  return [
    pageHead(kind.title, kind.summary, all.length > 0 && [other, add]),
    notice,
    all.length
      ? h(
          "div.designs",
          null,
          all.map((design) => designCard(kind, design)),
        )
      : h("div.card", null, empty),
  ];
}

/**
 * @template {Design} T
 * @param {Kind<T>} kind
 * @param {T} design
 */
function designCard(kind, design) {
  const { id, name, problem } = design;
  /** @type {import("../lib/overlays.js").Choice[]} */
  const choices = [{ label: "Remove", icon: "trash", act: () => remove(kind, design) }];
  const copy = () => create(kind, `Duplicate ${name}`, { ...design, name: `${name} copy` });
  if (!problem) choices.unshift({ label: "Duplicate", icon: "copy", act: copy });
  return h(
    "section.card.design",
    { key: id, class: problem ? "invalid" : null },
    problem
      ? h("div.sketch.tone-bad", { tabindex: 0 }, icon("warning"), h("p", null, problem))
      : sketchOf(kind, design),
    h("h2", null, problem ? name : h("a", { href: href(`${kind.noun}s`, { id }) }, name)),
    iconButton("more", `More for ${name}`, (event) => openMenu(event, name, choices)),
    h(
      "p.about",
      null,
      problem ? "Fix it in settings.json, and it opens here." : design.description,
    ),
    !problem && h("p.hint", null, kind.size(design)),
  );
}

/** @type {WeakMap<Design, VNode>} Laying one out is too much work for every redraw. */
const sketches = new WeakMap();

/**
 * @template {Design} T
 * @param {Kind<T>} kind
 * @param {T} design
 */
function sketchOf(kind, design) {
  if (!sketches.has(design)) sketches.set(design, h("div.sketch", null, kind.sketch(design)));
  return sketches.get(design);
}

/**
 * @template {Design} T
 * @param {Kind<T>} kind
 * @param {string} title
 * @param {Json} content
 */
function create({ noun, listing }, title, content) {
  openForm({
    title,
    action: "Create",
    fields: [
      { name: "name", label: "Name", required: true },
      { name: "description", label: "Description" },
    ],
    read: () => ({ name: content.name ?? "", description: content.description ?? "" }),
    save: async ({ values }) => {
      announce(await api("POST", `/${noun}s`, { body: { ...content, ...values } }));
      await listing.reload();
    },
    saved: ({ name }) => {
      const made = listing.value?.[`${noun}s`].find(
        (/** @type {T} */ each) => each.name === name.trim(),
      );
      go(href(`${noun}s`, { id: made?.id ?? name.trim() }));
    },
  });
}

/**
 * @template {Design} T
 * @param {Kind<T>} kind
 * @param {T} design
 */
function remove({ noun, listing }, { id, name }) {
  let seen = listing.value;
  confirmAction({
    title: `Remove ${name}?`,
    intro: `This takes the ${noun} out of settings.json.`,
    action: "Remove",
    save: async () => {
      const unchanged = { "settings.json": seen?.revisions["settings.json"] };
      try {
        announce(await api("DELETE", `/${noun}s/${encodeURIComponent(id)}`, { unchanged }));
      } finally {
        seen = await listing.reload();
      }
    },
  });
}
