// Finding someone in a large chart.

import { h, valueFrom } from "../lib/dom.js";
import { moveFocus } from "../lib/overlays.js";
import { redrawNow } from "../lib/redraw.js";
import { nameOf } from "./hierarchy.js";

const MOST_LISTED = 8;

export class PersonSearch {
  #typed = "";
  #show;

  /** @param {(id: string) => void} show */
  constructor(show) {
    this.#show = show;
  }

  /** @param {Enterprise} enterprise */
  view({ people, teams }) {
    const wanted = this.#typed.trim().toLowerCase();
    const teamOf = (/** @type {Person} */ { teamId }) =>
      teams.find(({ id }) => id === teamId)?.name ?? "";
    const found = wanted
      ? people.filter((person) =>
          `${nameOf(person)} ${teamOf(person)}`.toLowerCase().includes(wanted),
        )
      : [];
    const pick = (/** @type {Person} */ { id }) => {
      this.#typed = "";
      this.#show(id);
    };
    const input = h("input", {
      type: "search",
      value: this.#typed,
      placeholder: "Find a person",
      "aria-label": "Find a person",
      oninput: (/** @type {Event} */ event) => {
        this.#typed = valueFrom(event);
        redrawNow();
      },
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        if (!found.length || !["Enter", "ArrowDown"].includes(event.key)) return;
        event.preventDefault(); // or Enter would go on to press the card that gets the focus
        const first = document.querySelector(".person-search button");
        if (event.key === "Enter") pick(found[0]);
        else if (first instanceof HTMLElement) first.focus();
      },
    });
    const rows = found
      .slice(0, MOST_LISTED)
      .map((person) =>
        h(
          "button",
          { type: "button", key: person.id, onclick: () => pick(person) },
          nameOf(person),
          h("span.hint", null, teamOf(person)),
        ),
      );
    const rest = found.length - rows.length;
    const note =
      (rest || !found.length) && h("p.hint", null, rest ? `and ${rest} more` : "Nobody matches.");
    return h(
      "div.person-search",
      null,
      input,
      wanted && h("div.menu-items", { onkeydown: moveFocus }, rows, note),
    );
  }
}
