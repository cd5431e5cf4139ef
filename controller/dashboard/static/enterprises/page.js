import { designPage } from "../canvas/design-page.js";
import { sketch } from "../canvas/sketch.js";
import { counted } from "../canvas/workbench.js";
import { button } from "../lib/widgets.js";
import { Fetched } from "../stack/fetched.js";
import { EnterpriseEditor } from "./editor.js";
import { GENERATE, generateEnterprise } from "./generating.js";
import { newPerson } from "./hierarchy.js";
import { foldedAtFirst, placementsOf } from "./layout.js";
import { RUNNING } from "./running.js";

/** @type {import("../canvas/design-page.js").Kind<Enterprise>} */
const ENTERPRISES = {
  noun: "enterprise",
  title: "Enterprises",
  summary: "Hierarchies of AI personas, where a leader delegates a brief.",
  advice:
    "Start with a leader, and give each report a prompt of their own. It is committed with the stack.",
  listing: new Fetched("/enterprises"),
  prepare: (stored) => stored,
  blank: () => {
    const leader = newPerson(null, "Leader");
    return { leaderId: leader.id, people: [leader] };
  },
  size: ({ people, teams }) =>
    `${counted(people.length, "person", "people")} · ${counted(teams.length, "team")}`,
  sketch: (enterprise) => {
    const byId = placementsOf(enterprise, foldedAtFirst(enterprise));
    const placements = [...byId.values()];
    return sketch(
      placements.map(({ box }) => box),
      placements.map(({ path }) => path),
      byId.get(enterprise.leaderId)?.box,
    );
  },
  edit: (session) => new EnterpriseEditor(session),
  running: RUNNING,
  otherStart: () =>
    button(GENERATE, () => generateEnterprise(ENTERPRISES.listing), { icon: "sparkle" }),
};

/** @returns {Page} */
export function enterprisesPage() {
  return designPage(ENTERPRISES);
}
