// The org-chart editor: who is chosen, what is folded away, and what can be done.

import { focusField } from "../canvas/fields.js";
import { around, holds } from "../canvas/geometry.js";
import { patched } from "../canvas/session.js";
import { itemOf, Surface } from "../canvas/surface.js";
import { h } from "../lib/dom.js";
import { toast } from "../lib/overlays.js";
import { redraw } from "../lib/redraw.js";
import { button } from "../lib/widgets.js";
import { chart } from "./drawing.js";
import { branchOf, MOST, nameOf, newPerson, without } from "./hierarchy.js";
import { overviewPanel, personPanel } from "./inspector.js";
import { KEYS, useKey } from "./keys.js";
import { foldedAtFirst, placementsOf } from "./layout.js";
import { PersonSearch } from "./search.js";

export class EnterpriseEditor {
  keys = KEYS;
  /** @type {string | null} */
  chosen = null;
  /** @type {{ person: Person, branch: Set<string>, at: Point, over?: string } | null} */
  drag = null;
  #placements = lastOf(placementsOf);
  // Panning redraws on every frame, and hundreds of cards are too many to compare that often.
  #chart = lastOf(
    (/** @type {EnterpriseOverlay | null} */ overlay, /** @type {unknown[]} */ ..._) =>
      chart(this, overlay),
  );
  #search = new PersonSearch((id) => this.show(id));
  /** @type {Surface} */
  surface = new Surface({
    bounds: () => around([...this.placements.values()].map(({ box }) => box)),
    origin: () => this.placements.get(this.enterprise.leaderId)?.box,
    boxOf: (id) => this.placements.get(id)?.box,
    press: (event) => this.#press(itemOf(event.target)),
    key: (key, id) => useKey(this, key, id ?? this.chosen),
    open: (id) => id && this.activate(id),
  });

  /** @param {import("../canvas/session.js").Session<Enterprise>} session */
  constructor(session) {
    this.session = session;
    /** @type {Set<string>} */
    this.folded = foldedAtFirst(session.value);
  }

  get enterprise() {
    return this.session.value;
  }

  get placements() {
    return this.#placements(this.enterprise, this.folded);
  }

  get tabStop() {
    const { placements } = this;
    return [this.chosen, this.enterprise.leaderId, placements.keys().next().value].find(
      (id) => id && placements.has(id),
    );
  }

  /** @param {string | null | undefined} id */
  person(id) {
    return this.enterprise.people.find((person) => person.id === id);
  }

  /** @param {string | null} id */
  choose(id) {
    this.chosen = id;
    redraw();
  }

  /** @param {string[]} path */
  follow(path) {
    const managers = new Set(path.map((id) => this.person(id)?.parentId));
    if (this.drag || this.folded.isDisjointFrom(managers)) return;
    this.#keepingStill(this.enterprise.leaderId, () => {
      this.folded = this.folded.difference(managers);
    });
  }

  deselect() {
    this.choose(null);
  }

  /**
   * Unfold the way to someone, and bring them into sight.
   * @param {string} id
   */
  uncover(id) {
    const folded = new Set(this.folded);
    for (let above = this.person(id)?.parentId; above; above = this.person(above)?.parentId) {
      folded.delete(above);
    }
    if (folded.size !== this.folded.size) this.folded = folded;
    const { viewport } = this.surface;
    if (viewport.zoom < 0.4) viewport.zoomBy(0.8 / viewport.zoom);
    this.surface.reveal(id);
  }

  /** @param {string} id */
  show(id) {
    this.uncover(id);
    this.choose(id);
    this.surface.focus(id);
  }

  /** @param {string} id */
  activate(id) {
    this.show(id);
    focusField("firstName");
  }

  /**
   * @param {string} id
   * @param {boolean} hidden
   */
  fold(id, hidden) {
    this.#keepingStill(id, () => {
      const one = new Set([id]);
      this.folded = hidden ? this.folded.union(one) : this.folded.difference(one);
    });
  }

  /** @param {string} id The manager's. */
  addReport(id) {
    const { enterprise, session } = this;
    if (!session.hasRoom(enterprise.people, MOST.people, "people")) return;
    const person = newPerson(this.person(id) ?? null, `Member ${enterprise.people.length + 1}`);
    this.#keepingStill(id, () =>
      session.change({ ...enterprise, people: [...enterprise.people, person] }),
    );
    this.activate(person.id);
  }

  /**
   * @param {Person} person
   * @param {string | null} parentId
   */
  reparent(person, parentId) {
    const { enterprise } = this;
    if (parentId && branchOf(enterprise, person.id).has(parentId)) {
      const boss = nameOf(this.person(parentId));
      return toast(`${nameOf(person)} can't report to ${boss}: that would make a cycle.`, "warn");
    }
    this.session.change({
      ...enterprise,
      people: patched(enterprise.people, person.id, { parentId }),
    });
  }

  /** @param {Person} person */
  remove(person) {
    if (this.enterprise.people.length === 1)
      return toast("An enterprise needs at least its leader.", "warn");
    this.session.change(without(this.enterprise, person));
    // Not on to the next person, whom a held key would remove too.
    this.choose(null);
    this.refocus();
  }

  refocus() {
    this.surface.focus(this.chosen ?? undefined);
  }

  /** @param {EnterpriseOverlay | null} overlay */
  canvas(overlay) {
    const { enterprise, drag, placements } = this;
    if (!this.person(this.chosen)) this.chosen = null;
    const allShown = placements.size === enterprise.people.length;
    const foldAll = () => {
      const managed = enterprise.people.filter(({ parentId }) => parentId);
      this.folded = new Set(allShown ? managed.map(({ id }) => id) : []);
      this.surface.fit();
    };
    const tools = h(
      "div.canvas-bar.tool-bar",
      null,
      button("Add a report", () => this.addReport(this.chosen ?? enterprise.leaderId), {
        icon: "plus",
      }),
      button(allShown ? "Collapse all" : "Expand all", foldAll),
      this.#search.view(enterprise),
    );
    const ghost =
      drag &&
      h(
        "div.person-ghost",
        { style: { left: `${drag.at.x}px`, top: `${drag.at.y}px` } },
        nameOf(drag.person),
      );
    const drawn = this.#chart(
      overlay,
      JSON.stringify(overlay),
      placements,
      this.chosen,
      drag?.branch,
      drag?.over,
    );
    return this.surface.view("The enterprise's chart", [drawn, ghost], tools);
  }

  selected() {
    const person = this.person(this.chosen);
    return person && personPanel(this, person);
  }

  overview() {
    return overviewPanel(this);
  }

  /**
   * @param {string | undefined} id
   * @returns {import("../canvas/gestures.js").Press}
   */
  #press(id) {
    const person = this.person(id);
    if (!person) return { click: () => this.choose(null) };
    const branch = branchOf(this.enterprise, person.id);
    const cancel = () => {
      this.drag = null;
    };
    return {
      click: () => this.choose(person.id),
      move: (at) => {
        const over = [...this.placements.values()].find(({ box }) => holds(box, at))?.person.id;
        this.drag = { person, branch, at, over: over === id ? undefined : over };
      },
      drop: () => {
        const over = this.drag?.over;
        cancel();
        if (!over) return;
        this.#keepingStill(over, () => this.reparent(person, over));
        this.show(person.id);
      },
      cancel,
    };
  }

  /**
   * The layout shifts with every change, but not under the user's pointer.
   * @param {string} id
   * @param {() => void} change
   */
  #keepingStill(id, change) {
    const before = this.placements.get(id)?.box;
    change();
    const after = this.placements.get(id)?.box;
    const { viewport } = this.surface;
    if (!before || !after) return;
    viewport.panBy((before.x - after.x) * viewport.zoom, (before.y - after.y) * viewport.zoom);
  }
}

/**
 * The function, which answers from memory when its arguments are those of the last call.
 * @template {unknown[]} A
 * @template R
 * @param {(...inputs: A) => R} compute
 * @returns {(...inputs: A) => R}
 */
function lastOf(compute) {
  /** @type {{ inputs: A, result: R } | undefined} */
  let last;
  return (...inputs) => {
    if (!last?.inputs.every((input, index) => input === inputs[index])) {
      last = { inputs, result: compute(...inputs) };
    }
    return last.result;
  };
}
